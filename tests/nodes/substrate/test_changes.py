"""Changes to a live install that would end workers, nodes or configs that actors depend on."""

from tests.harness.operations import failure, outcomes, succeeded
from tests.harness.substrate.install import POOL, TEMPLATE
from tests.harness.substrate.kills import killed_until_done

ONLY_NODE1 = {"substrate_node_selector": {"kubernetes.io/hostname": "node1"}}


def worker_states(site):
    return [worker["status"]["state"].removeprefix("WORKER_STATE_") for worker in site.api.records(kind="worker")]


def test_a_pool_edit_that_is_killed_after_each_write_leaves_no_worker_drained(site, no_writes):
    site.add_actors(asleep=("SUSPENDED", ""))
    # The workers' pods do not change, so no rollout replaces them.
    edited = {"substrate_worker_pools": [{**POOL, "labels": {"tier": "other"}}]}
    site.api.fault(rpc="DrainWorker", code="UNIMPLEMENTED", times=2)
    with no_writes():
        assert "workers cannot be drained" in failure(site.converge(check_mode=True, **edited))
        assert "workers cannot be drained" in failure(site.teardown())
    _, kills = killed_until_done(lambda: succeeded(site.converge(**edited)))
    assert any("DrainWorker" in write for write in kills)
    assert any("/workerpools/" in write for write in kills)
    assert worker_states(site) == ["ACTIVE", "ACTIVE"]
    with no_writes():
        assert not succeeded(site.converge(**edited))["changed"]
    succeeded(site.converge())
    assert site.actors() == {"asleep": "SUSPENDED"}


def test_the_workers_stay_drained_until_a_controller_with_new_settings_works(site, no_writes):
    def patched(**pod):
        container = {"name": "ate-controller", "env": [{"name": "NEW", "value": "1"}]}
        patch = {"spec": {"template": {"spec": {"containers": [container], **pod}}}}
        return {"substrate_patches": [{"target": {"kind": "Deployment", "name": "ate-controller"}, "patch": patch}]}

    site.add_actors(busy=("RUNNING", "node1"))
    with no_writes():
        assert "would crash billing/busy" in failure(site.converge(**patched()))
    site.suspend("busy")
    assert "stay drained" in failure(site.converge(agentinfra_timeout=2, **patched(nodeSelector={"no": "where"})))
    assert worker_states(site) == ["DRAINING", "DRAINING"]
    succeeded(site.converge(substrate_patches=[]))
    assert worker_states(site) == ["ACTIVE", "ACTIVE"]


def test_a_node_that_is_no_longer_selected_is_released_without_crashing_an_actor(site, no_writes):
    site.add_actors(paused=("PAUSED", "node2"), elsewhere=("RUNNING", "node1"))
    with no_writes():
        message = failure(site.converge(**ONLY_NODE1))
    assert "would crash billing/paused (PAUSED on node node2)" in message
    assert "substrate_upgrade.yml" in message

    stopped = site.call("upgrade", {**site.old, **ONLY_NODE1, "substrate_drain_timeout": 1})
    assert "still in the way on node node2" in failure(stopped)
    assert "substrate_rollback.yml, which gives it up" in failure(site.converge(**ONLY_NODE1))
    assert "given up" in succeeded(site.rollback())["msg"]
    succeeded(site.converge(substrate_node_selector={}))
    assert worker_states(site) == ["ACTIVE", "ACTIVE"]
    assert not site.kube.names("nodes", "--selector=agentinfra.kube/fenced")

    site.suspend("paused")
    killed_until_done(lambda: succeeded(site.converge(**ONLY_NODE1)))
    assert site.node_versions() == {"node1": "v1", "node2": None}
    assert site.worker_pods().keys() == {"node1"}
    assert site.actors() == {"paused": "SUSPENDED", "elsewhere": "RUNNING"}
    succeeded(site.converge(substrate_node_selector={}))


def test_a_config_goes_only_once_no_template_names_it(site, no_writes):
    name = {"atespace": "billing", "name": "single"}
    config = {**TEMPLATE["sandboxConfig"], "configName": "gvisor-single"}
    site.api.add_template(document={**TEMPLATE, "metadata": name, "sandboxConfig": config})
    (kept,) = succeeded(site.converge(substrate_sandbox_configs=[]))["kept"]
    assert "billing/single" in kept["reason"]
    with no_writes():
        assert outcomes(site.converge(substrate_sandbox_configs=[]))["SandboxConfig/gvisor-single"] == "kept"
    site.api.rpc(name="DeleteActorTemplate", actor_template=name)
    assert outcomes(site.converge(substrate_sandbox_configs=[]))["SandboxConfig/gvisor-single"] == "deleted"
    succeeded(site.converge())
