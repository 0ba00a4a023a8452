"""The install's objects, on a control plane that runs no pod."""

import base64
import time

import pytest
import yaml
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.stored.release import unpack

from tests.harness.cluster import ControlPlane, components
from tests.harness.cluster.processes import wait_for
from tests.harness.doubles.ateapi import PROTO_PATH, make_repository
from tests.harness.doubles.substrate import MIGRATIONS, source_files
from tests.harness.kube import Kube
from tests.harness.operations import failure, outcomes, succeeded
from tests.harness.substrate.install import LABEL, POOL, without_pods
from tests.harness.substrate.kills import killed_until_done


@pytest.fixture
def restored(installed):
    yield installed
    succeeded(installed.converge())


def changes(result):
    return {name: outcome for name, outcome in outcomes(result).items() if outcome != "unchanged"}


def keys(install):
    secrets = (install.kube.get("secrets", "--all-namespaces") or {}).get("items", [])
    return {body["metadata"]["name"]: body["data"] for body in secrets if "pool" in body["data"]}


def test_a_rerun_writes_nothing(installed, no_writes):
    with no_writes():
        assert not succeeded(installed.converge())["changed"]
        assert not succeeded(installed.converge(check_mode=True))["changed"]


def test_a_run_killed_again_and_again_is_finished_with_one_set_of_keys_and_the_discovered_issuer(sources, monkeypatch):
    issuer, usual = "https://kubernetes.default.svc.cluster.local", components.api_server
    flag = "--service-account-issuer="
    monkeypatch.setattr(
        components, "api_server", lambda *a: [flag + issuer if flag in str(w) else w for w in usual(*a)]
    )
    with ControlPlane() as cluster:
        install, first_keys = without_pods(cluster, sources), {}

        def note_keys():
            first_keys.update(keys(install) | first_keys)

        _, kills = killed_until_done(lambda: succeeded(install.converge()), every=3, between=note_keys)
        assert {"customresourcedefinitions", "secrets", "deployments"} <= set("/".join(kills).split("/"))
        assert changes(install.converge()) == {}
        assert len(first_keys) == 4
        assert keys(install) == first_keys
        config = install.kube.get("configmap", "ate-api-authentication")["data"]["authentication.yaml"]
        (provider,) = yaml.safe_load(config)["jwtProviders"]
        assert provider["issuer"] == issuer
        assert provider["discoveryTokenFile"]


def test_a_killed_playbook_leaves_no_run_behind(restored, ansible):
    snapshots = {**restored.old["substrate_snapshots"], "region": "there"}
    running = ansible.start("site.yml", {**restored.old, "substrate_snapshots": snapshots, "agentinfra_wait": True})
    lease = ("lease", "agentinfra.substrate")
    wait_for("the lock", lambda: restored.kube.get(*lease))
    running.process.kill()
    time.sleep(1)
    last = restored.kube.get(*lease)["spec"]
    time.sleep(5)  # A live run renews it every 4 s.
    assert restored.kube.get(*lease)["spec"] == last
    restored.kube("delete", *lease)


def test_a_partial_install_can_be_torn_down(sources):
    with ControlPlane() as cluster:
        install = without_pods(cluster, sources)
        install.kill("converge", install.old, at="Wrote the stage api")
        result = install.teardown()
        removed = changes(result)
        assert removed["Deployment/ate-api-server"] == removed["Secret/ate-snapshot-storage"] == "deleted"
        assert removed["StatefulSet/postgres"] == removed["SandboxConfig/gvisor-default"] == "kept"
        assert removed["CustomResourceDefinition/sandboxconfigs.ate.dev"] == "kept"
        assert "cannot be listed" in result["kept"][-1]["reason"]
        kinds = "deploy,sts,svc,sa,cm,secret,pdb,netpol,clusterrole,clusterrolebinding,crd,sandboxconfig"
        left = install.kube.get(kinds, "--all-namespaces", "--selector=agentinfra.kube/substrate")["items"]
        assert {f"{body['kind']}/{body['metadata']['name']}" for body in left} == {
            n for n in removed if removed[n] == "kept"
        }
        assert install.node_versions() == {"node1": None}

        install.kube(
            "create", "clusterrolebinding", "theirs", "--clusterrole=admin", "--serviceaccount=ate-system:atelet"
        )
        assert "ate-system/atelet may get Secrets" in failure(install.call("teardown", {"agentinfra_timeout": 1}))


def test_changed_definitions_and_rights_are_written_before_the_controller(restored):
    kube, audit = restored.kube, restored.cluster.audit
    kube.patch("clusterrole", "ate-controller", [{"op": "remove", "path": "/rules/0"}])
    field = "/spec/versions/0/schema/openAPIV3Schema/properties/status"
    kube.patch("crd", "workerpools.ate.dev", [{"op": "remove", "path": field}])
    kube("set", "env", "deployment/ate-controller", "STRAY=1")
    mark = audit.mark()
    assert len(changes(restored.converge())) == 3
    written = [event["objectRef"]["resource"] for event in audit.writes(since=mark)]
    assert max(written.index("clusterroles"), written.index("customresourcedefinitions")) < written.index("deployments")


def test_a_new_secret_rolls_just_the_pods_that_read_it(restored):
    snapshots = {**restored.old["substrate_snapshots"], "secretAccessKey": "another"}
    rolled = {"Secret/ate-snapshot-storage", "Deployment/ate-api-server", "DaemonSet/atelet-v1"}
    assert changes(restored.converge(substrate_snapshots=snapshots)).keys() == rolled
    record = restored.kube.get("configmap", "agentinfra.substrate")["data"]["inventory.json"]
    assert base64.b64encode(b"another").decode() not in str(unpack(yaml.safe_load(record)["notes"]["releases"]))


def test_a_pool_with_no_replicas_keeps_its_live_count(restored, no_writes):
    pools = [{key: value for key, value in POOL.items() if key != "replicas"}]
    succeeded(restored.converge(substrate_worker_pools=pools))
    restored.workers("scale", "workerpool/general", "--replicas=7")
    with no_writes():
        succeeded(restored.converge(substrate_worker_pools=pools))
    succeeded(restored.converge(substrate_worker_pools=[{**pools[0], "labels": {"tier": "other"}}]))
    assert restored.workers.get("workerpool", "general")["spec"]["replicas"] == 7


def test_a_later_node_is_labelled_if_atelet_can_run_there(installed):
    installed.add_node("later", taints=[{"key": "ate.dev/sandboxClass", "value": "microvm", "effect": "NoSchedule"}])
    installed.add_node("control", taints=[{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}])
    installed.add_node("windows", {"kubernetes.io/os": "windows"})
    result = installed.converge()
    assert changes(result) == {"Node/later": "updated"}
    assert result["node_label"] == f"{LABEL}=v1"
    assert installed.node_versions() == {"node1": "v1", "later": "v1", "control": None, "windows": None}


def test_a_forgotten_variable_is_refused_and_an_empty_one_prunes(restored, no_writes):
    with no_writes():
        assert "substrate_worker_pools is unset" in failure(restored.converge(substrate_worker_pools=None))
        assert "substrate_snapshots is unset" in failure(restored.converge(substrate_snapshots=""))
    assert changes(restored.converge(substrate_worker_pools=[])) == {"WorkerPool/general": "deleted"}


def test_what_the_server_would_refuse_stops_the_run_before_any_write(installed, no_writes):
    with no_writes():
        message = failure(
            installed.converge(
                substrate_database={"size": "2Gi"}, substrate_worker_pools=[{**POOL, "template": {"typo": 1}}]
            )
        )
    assert "StatefulSet ate-system/postgres" in message
    assert "cannot change this in place" in message
    assert "typo: field not declared in schema" in message


def test_another_version_is_sent_to_the_upgrade_playbook(installed, no_writes):
    with no_writes():
        assert "Use substrate_upgrade.yml" in failure(installed.call("converge", installed.new))
        same_name = {**installed.new, "substrate_version": "v1"}
        assert "Give the new commit its own substrate_version" in failure(installed.call("converge", same_name))
        assert "needs another substrate_version" in failure(installed.upgrade(substrate_version="v1"))


def test_a_damaged_key_pool_is_never_replaced(installed, no_writes):
    signer = Kube(installed.cluster, "podcertificate-controller-system")
    before = signer.get("secret", "service-dns-ca-pool")["data"]
    signer.patch("secret", "service-dns-ca-pool", {"stringData": {"pool": "{}"}})
    with no_writes():
        assert "service-dns-ca-pool is not a key pool" in failure(installed.converge())
    signer.patch("secret", "service-dns-ca-pool", {"data": before})


def test_a_source_whose_actors_could_not_be_guarded_is_refused_before_the_move(installed, no_writes, tmp_path):
    files = source_files("new")
    files[PROTO_PATH] = files[PROTO_PATH].replace("worker_assignment = 2", "placement = 2")
    commit, tree = make_repository(tmp_path, files)
    with no_writes():
        result = installed.upgrade(substrate_source=str(tmp_path), substrate_commit=commit, substrate_tree=tree)
    assert "without crashing its actors" in failure(result) and "no field worker_assignment" in result["msg"]


def test_an_incompatible_source_is_refused_unless_each_difference_is_named(installed, no_writes, tmp_path):
    files = source_files("new")
    files[PROTO_PATH] = files[PROTO_PATH].replace("ObjectRef golden_tag = 1", "ExternalSnapshot golden_tag = 1")
    files[f"{MIGRATIONS}/000001_initial.sql"] += "CREATE INDEX ON records (key);"
    commit, tree = make_repository(tmp_path, files)
    pin = {"substrate_source": str(tmp_path), "substrate_commit": commit, "substrate_tree": tree}
    names = ["ateapi.GoldenSnapshotStatus.1", "000001_initial.sql"]
    with no_writes():
        message = failure(installed.upgrade(**pin))
        assert (
            f"{names[0]}: field ateapi.GoldenSnapshotStatus 1: golden_tag (ateapi.ObjectRef) in the installed"
            in message
        )
        assert f"{names[1]}: it was applied, and has been rewritten: + CREATE INDEX" in message
        assert names[1] in failure(installed.upgrade(**pin, substrate_allow_incompatible=names[:1]))
        assert "Only a healthy install" in failure(installed.upgrade(**pin, substrate_allow_incompatible=names))


def test_someone_elses_pool_stops_an_upgrade_and_a_teardown(installed, no_writes):
    spec = {"replicas": 1, "workerImage": "theirs"}
    installed.workers.create(
        {"apiVersion": "ate.dev/v1alpha1", "kind": "WorkerPool", "metadata": {"name": "theirs"}, "spec": spec}
    )
    with no_writes():
        assert "WorkerPool workers/theirs is someone else's" in failure(installed.upgrade())
        assert "- WorkerPool workers/theirs" in failure(installed.teardown())
        installed.add_node("straggler", {LABEL: "v0"})
        assert "WorkerPool workers/theirs is someone else's" in failure(installed.call("upgrade", installed.old))
    installed.kube("delete", "node", "straggler")
    installed.workers("delete", "workerpool", "theirs")
