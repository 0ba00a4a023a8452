import time
from concurrent.futures import ThreadPoolExecutor

from tests.harness.operations import failure, succeeded
from tests.harness.registration.documents import CANARY, model, template
from tests.harness.registration.rig import states


def test_a_snapshot_that_never_finishes_is_pending_until_the_deadline_with_its_cause(rig):
    rig.api.golden(mode="hold")
    templates = [template(), template("lost", workerSelector={"matchLabels": {"tier": "gpu"}})]
    started = time.monotonic()
    result = rig.converge(templates, agentinfra_timeout=1)
    assert time.monotonic() - started >= 1 and "not ready after 1 s" in failure(result)
    assert "no gvisor WorkerPool with the labels tier=gpu" in result["msg"] and "1 of 1 matching" in result["msg"]
    assert result["changed"] and {each["state"] for each in result["readiness"]} == {"pending"}
    rig.api.rpc(name="DrainWorker", worker={"name": "worker-1"})
    status = rig.status(templates)
    assert not status["ready"] and "every matching worker is draining" in status["msg"]


def test_a_failed_snapshot_fails_at_once_with_the_servers_message(rig):
    rig.api.golden(mode="fail", error=f"the image cannot be pulled with {CANARY}")
    started = time.monotonic()
    message = failure(rig.converge([template()], agentinfra_timeout=60))
    assert time.monotonic() - started < 10 and "is failed" in message and "the image cannot be pulled" in message
    assert CANARY not in message and states(rig.status()) == {"bot": "failed"}


def test_a_wait_holds_no_lock_and_outlasts_a_server_fault(rig):
    rig.api.golden(mode="hold")
    rig.api.fault(rpc="GetActorTemplate", skip=2, hold=True)
    with ThreadPoolExecutor() as threads:
        run = threads.submit(rig.converge, [template()], agentinfra_timeout=60)
        rig.api.await_held()
        assert rig.kube.names("leases") == set()
        rig.api.golden(mode="build")
        rig.api.clear_faults()
    assert [each["state"] for each in succeeded(run.result())["readiness"]] == ["ready"]


def test_a_model_needs_its_secrets_key(rig, kube):
    models = [model(atespace=kube.namespace, secretKey={"name": "llm", "key": "API_KEY"})]
    assert f"Secret {kube.namespace}/llm does not exist" in failure(rig.converge(ax=models, agentinfra_timeout=1))
    assert not succeeded(rig.converge(ax=models, agentinfra_wait=False))["changed"]
    kube.make_namespace()("create", "secret", "generic", "llm", f"--from-literal=OTHER={CANARY}")
    assert "has no value under the key API_KEY" in rig.status()["msg"]
    kube.patch("secret", "llm", {"stringData": {"API_KEY": CANARY}})
    assert states(rig.status()) == {"planner": "ready"}


def test_status_shows_what_is_not_registered_and_forgives_what_is_no_longer_listed(rig):
    rig.api.golden(mode="hold")
    succeeded(rig.converge([template()], agentinfra_wait=False))
    assert states(rig.status([], [model()])) == {"planner": "absent", "bot": "pending"}
    assert rig.status([])["ready"] and not rig.status()["ready"]
    assert states(rig.status(registration_substrate_endpoint="")) == {"bot": "unknown"}


def test_a_run_waits_while_the_golden_actor_warms_up_on_a_worker_with_capacity(rig):
    rig.api.remove_worker(name="worker-1")
    rig.api.add_worker(name="new", capacity=0)
    rig.api.golden(mode="build", looks=3)
    succeeded(rig.converge([template()], agentinfra_wait=False))
    assert "no matching worker has reported its capacity" in rig.status()["msg"]
    rig.api.add_worker(name="reported")
    assert states(rig.status()) == {"bot": "pending"} and len(rig.api.records(kind="actor")) == 1
    assert [each["state"] for each in succeeded(rig.converge([template()]))["readiness"]] == ["ready"]
    assert rig.api.records(kind="actor") == []


def test_an_env_value_is_masked_where_it_is_one(rig):
    said = f'gs://snapshots/billing/x is denied to atespace billing; env name:"TOKEN" value:"billing"; {CANARY}'
    shown = 'gs://snapshots/billing/x is denied to atespace billing; env name:"TOKEN" value:"********"; ********'
    # Nor does another template's value hide a word.
    rig.api.add_template(document=template("theirs", value="denied"))
    ours = template(value="billing")
    ours["containers"][0]["env"].append({"name": "KEY", "value": CANARY})
    rig.api.fault(rpc="CreateActorTemplate", code="FAILED_PRECONDITION", message=said)
    assert shown in failure(rig.converge([ours]))
    rig.api.golden(mode="fail", error=said)
    assert shown in failure(rig.converge([ours]))
    assert shown in rig.module("actor_template_info")["records"][0]["reason"]


def test_a_long_env_value_is_masked_before_the_servers_message_is_cut(rig):
    value = CANARY * 300
    rig.api.fault(rpc="CreateActorTemplate", code="INVALID_ARGUMENT", message=f"bad {value}")
    assert "bad ********" in failure(rig.converge([template(value=value)]))
