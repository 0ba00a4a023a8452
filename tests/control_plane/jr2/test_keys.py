"""Keys and the CA outlive faults, kills and races, and change only when asked."""

import threading

import pytest

from tests.harness.cluster.processes import wait_for
from tests.harness.crowd import add_secrets
from tests.harness.jr2.instance import EVERYTHING, NO_PARTS, changes, with_secret
from tests.harness.operations import failure, succeeded
from tests.harness.proxy import STALL


@pytest.mark.parametrize(("kind", "status"), [("configmaps", 403), ("secrets", 403), ("secrets", 503)])
def test_a_read_that_fails_is_not_an_absent_object(instance, proxy, no_writes, kind, status):
    instance.converge()
    refusal = (status, "no", ("Retry-After", "600"))
    proxy.fault = lambda request: refusal if request.method == "GET" and f"/{kind}" in request.path else None
    with no_writes():
        result = instance.converge(agentinfra_kubeconfig=proxy.kubeconfig, agentinfra_timeout=5, jr2_effects=[])
    assert str(status) in failure(result)


def test_nor_is_a_key_that_must_be_read_by_name_in_a_crowd(instance, kube, proxy, no_writes):
    instance.converge()
    add_secrets(kube, 60)
    kube("label", "secret", "jr2-held-ca", "jr2.dev/instance-")
    proxy.fault = lambda request: (403, "no") if request.path.endswith("/jr2-held-ca") else None
    with no_writes():
        assert "403" in failure(instance.converge(agentinfra_kubeconfig=proxy.kubeconfig))


def test_two_runs_together_leave_one_set_of_keys(instance, ansible, cluster, kube, no_writes):
    mark = cluster.audit.mark()
    for run in [ansible.start("site.yml", instance.variables) for _ in range(2)]:
        run.finish()
    made = [
        event["objectRef"]["name"]
        for event in cluster.audit.writes(since=mark)
        if event["verb"] == "create" and event["objectRef"]["resource"] == "secrets"
    ]
    assert sorted(made) == ["jr2-held-ca", "jr2-held-tls", "jr2-instance"]
    assert kube.names("lease") == set()
    with no_writes():
        assert not instance.converge()["any_changed"]


def test_after_a_kill_the_next_run_goes_on_and_leaves_no_orphan(instance, ansible, kube, proxy):
    reached = threading.Event()

    def stall_the_effector(request):
        if request.writes and "deployments/jr2-instance-effector" in request.path:
            reached.set()
            return STALL
        return None

    proxy.fault = stall_the_effector
    run = ansible.start("site.yml", {**instance.variables, "agentinfra_kubeconfig": proxy.kubeconfig})
    wait_for("the run to get halfway", reached.is_set)
    run.process.kill()
    run.finish(check=False)
    keys = instance.keys()
    assert kube.names("lease") == {"agentinfra.jr2"}

    succeeded(instance.converge(jr2_effects=[], agentinfra_timeout=60))
    assert instance.keys() == keys
    assert not {"jr2-instance-effector", "agentinfra.jr2"} & kube.names(EVERYTHING.replace("configmap,", ""))


def test_a_run_plans_again_for_what_changed_while_it_waited_for_the_lock(instance, kube, proxy):
    instance.converge()
    everything = kube.names(EVERYTHING)
    instance.variables["jr2_secrets"] = with_secret("CHAT_TOKEN", "another-token")

    def tear_down_first(request):
        if "/leases/" in request.path:
            proxy.fault = lambda request: None
            succeeded(instance.teardown())

    proxy.fault = tear_down_first
    assert (
        changes(instance.converge(agentinfra_kubeconfig=proxy.kubeconfig))["Deployment/jr2-orchestrator"] == "created"
    )
    assert kube.names(EVERYTHING) >= everything


def test_a_run_stops_if_another_had_the_lock_between_its_tasks_and_does_not_deny_its_writes(instance, kube, no_writes):
    run = succeeded(instance.step("plan"))["run"]
    kube.patch("secret", "jr2-instance", {"stringData": {"JR2_SIGNING_KEY": "abcd"}})
    message = failure(instance.step("held_pki", run=run))
    assert ("stopped partway" in message, "nothing was changed" in message) == (True, False)
    with no_writes():
        assert "lost its lock" in failure(instance.step("held_pki", run=run))


def test_rotation_happens_once_for_each_value_and_waits_for_sandboxes(instance, kube, no_writes):
    instance.converge()
    before = instance.keys()
    instance.start_sandbox(volumes=[{"name": "tls", "secret": {"secretName": "jr2-held-tls"}}])
    with no_writes():
        assert "Sandboxes that trust it run: ws-1" in failure(instance.converge(jr2_held_ca_rotation="2027"))
    assert instance.rolled_by(jr2_held_ca_rotation="2027", jr2_force_rotation=True) == {"jr2-instance-harness"}
    after = instance.keys()
    assert after["jr2-instance"] == before["jr2-instance"]
    for name in ("jr2-held-ca", "jr2-held-tls"):
        assert not set(after[name].values()) & set(before[name].values())
    assert kube.get("configmap", "jr2-ca")["data"]["extra.crt"] == after["jr2-held-ca"]["ca.crt"]
    with no_writes():
        for value in ("2027", None, "2027"):
            assert not succeeded(instance.converge(jr2_held_ca_rotation=value, jr2_force_rotation=False))["any_changed"]


def test_a_leaf_that_does_not_fit_is_renewed_under_the_same_ca(instance, kube):
    instance.converge()
    before = instance.keys()
    kube.patch("secret", "jr2-held-tls", {"stringData": {"07e8376ecba1f8dc.crt": "damaged"}})
    assert set(changes(instance.converge())) == {"Secret/jr2-held-tls", "StatefulSet/jr2-instance-harness"}
    instance.converge(**NO_PARTS)
    instance.converge()
    assert instance.keys()["jr2-held-ca"] == before["jr2-held-ca"]
