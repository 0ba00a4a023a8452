"""Status judges every object of an Instance, and says who changed it. No pod runs here, so none is ever ready."""

import base64
import json
from datetime import UTC, datetime, timedelta

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._pki.certificates import issue_ca

from tests.harness.cluster.processes import wait_for
from tests.harness.jr2 import upstream_installs
from tests.harness.jr2.instance import CONVERSATIONS, HARNESS, NO_PARTS, changes
from tests.harness.jr2.owner import owner  # noqa: F401
from tests.harness.jr2.upstream_installs import install_0_3_0, install_0_5_1
from tests.harness.kube import Kube
from tests.harness.operations import call, failure, succeeded

LAST_CHANGE = "agentinfra.kube/last-change"


def troubles(instance):
    """By the object's name, what status says of each that is neither ready nor only waiting for a pod."""
    found = succeeded(instance.status())["components"]
    return {
        each["subject"].replace(f" {instance.kube.namespace}/", "/"): f"{each['state']}: {each['reason']}"
        for each in found
        if each["state"] not in ("ready", "pending", "unknown")
    }


@pytest.fixture(scope="module", autouse=True)
def young_operator(control_plane):
    """With no node, the shared one's rollout passes its deadline after ten minutes. A converge makes it anew."""
    Kube(control_plane, "jr2-system")("delete", "deployment", "jr2-controller-manager", "--ignore-not-found")


def put(kube, secret, key, value):
    kube.patch("secret", secret, {"data": {key: value and base64.b64encode(value).decode()}})


def stored_change(kube):
    return json.loads(kube.get("configmap", "agentinfra.jr2")["metadata"]["annotations"][LAST_CHANGE])


@pytest.fixture
def converged(instance, kube):
    succeeded(instance.converge())
    wait_for("the Harness's claim", lambda: kube.get("pvc", CONVERSATIONS))
    return instance


def test_each_broken_object_is_named(converged, kube, no_writes):
    assert troubles(converged) == {}
    assert f"{kube.namespace}/jr2-state is pending: it is not bound" in converged.status()["msg"]
    kube("scale", "statefulset", HARNESS, "--replicas=0")
    kube("delete", "pod", f"{HARNESS}-0", "--ignore-not-found")
    kube("delete", "secret/jr2-instance", "configmap/jr2-ca", "rolebinding/jr2-orchestrator", f"pvc/{CONVERSATIONS}")
    kube.patch("service", "jr2-orchestrator", {"spec": {"selector": {"app": "other"}}})
    kube.patch("service", HARNESS, {"spec": {"selector": None}})
    for kind, name in (("pvc", "jr2-state"), ("daemonset", "jr2-repo-cache")):
        kube.patch(kind, name, {"metadata": {"finalizers": ["example.org/hold"]}})
        kube("delete", kind, name, "--wait=false")
    with no_writes():
        found, message = troubles(converged), converged.status()["msg"]
    expected = {
        f"StatefulSet/{HARNESS}": "failed: it is scaled to zero",
        "DaemonSet/jr2-repo-cache": "failed: it has been Terminating since",
        "Secret/jr2-instance": "it does not exist",
        "ConfigMap/jr2-ca": "it does not exist",
        "RoleBinding/jr2-orchestrator": "it does not exist",
        f"PersistentVolumeClaim/{CONVERSATIONS}": "it does not exist",
        "PersistentVolumeClaim/jr2-state": "Its data goes as soon as its pod stops",
        "Service/jr2-orchestrator": "it selects none of the Instance's workloads",
        f"Service/{HARNESS}": "it selects none of the Instance's workloads",
    }
    assert found.keys() == expected.keys()
    for name, words in expected.items():
        assert words in found[name]
        assert name.replace("/", f" {kube.namespace}/") in message
    for kind, name in (("pvc", "jr2-state"), ("daemonset", "jr2-repo-cache")):
        kube.patch(kind, name, {"metadata": {"finalizers": None}})


def test_damaged_keys_and_certificates_near_their_end_fail_it(converged, kube):
    leaf = next(key for key in kube.secret("jr2-held-tls") if key.endswith(".key"))
    other_key = issue_ca("other", datetime.now(UTC), timedelta(days=1)).key_pem
    for secret, key, value, words in (
        ("jr2-instance", "JR2_SIGNING_KEY", b"abcd", "JR2_SIGNING_KEY is damaged"),
        ("jr2-instance", "JR2_SIGNING_KEY", base64.b64encode(b"k" * 32), "does not fit JR2_SIGNING_KEY"),
        ("jr2-instance", "JR2_PUBLISH_TOKEN", None, "JR2_PUBLISH_TOKEN is missing"),
        ("jr2-held-ca", "ca.key", other_key, "it does not match its key"),
        ("jr2-held-tls", leaf, other_key, "does not fit its key or the CA"),
    ):
        before = kube.secret(secret)[key]
        put(kube, secret, key, value)
        ((name, said),) = troubles(converged).items()
        assert (name, words in said, before in said) == (f"Secret/{secret}", True, False), said
        put(kube, secret, key, before.encode())

    converged.variables["agentinfra_min_days"] = "364"
    assert troubles(converged) == {}
    converged.variables["agentinfra_min_days"] = 365
    assert "364 days left" in troubles(converged).pop("Secret/jr2-held-tls")
    converged.variables["agentinfra_min_days"] = 4000
    assert troubles(converged).keys() == {"Secret/jr2-held-tls", "Secret/jr2-held-ca"}
    converged.variables["agentinfra_min_days"] = "soon"
    assert "agentinfra_min_days: must be a whole number" in failure(converged.status())


@pytest.mark.parametrize(
    ("install", "name", "version"), [(install_0_5_1, "full", "0.5.1"), (install_0_3_0, "menu-agents", "0.3.0")]
)
def test_an_instance_that_jr2_up_made_has_no_fault(instance, kube, install, name, version, monkeypatch):
    monkeypatch.setattr(upstream_installs, "_install_operator", lambda _kube: None)  # The other tests share it.
    install(kube)
    instance.variables.update(jr2_name=name, jr2_namespace=kube.namespace, jr2_operator_manage=False)
    if kube.get("statefulset", HARNESS):
        wait_for("the Harness's claim", lambda: kube.get("pvc", CONVERSATIONS))
    assert troubles(instance) == {}
    assert [instance.status()[key] for key in ("version", "last_change")] == [version, None]


def test_what_is_only_kept_may_be_deleted(converged, kube):
    converged.variables.update(jr2_secrets=[], jr2_effects=[], jr2_workspaces=[], jr2_menu_models=[])
    succeeded(converged.converge())
    inventory = kube.get("configmap", "agentinfra.jr2")["data"]["inventory.json"]
    record = json.loads(inventory)
    entry = {"apiVersion": "v1", "namespace": kube.namespace, "layer": "instance_harness", "uid": "u"}
    # As after Workflows that no longer need the Harness, and after a run that was killed while it pruned.
    record["objects"].append({**entry, "kind": "PersistentVolumeClaim", "name": CONVERSATIONS})
    record["objects"].append({**entry, "kind": "Service", "name": HARNESS, "pruning": True})
    kube.patch("configmap", "agentinfra.jr2", {"data": {"inventory.json": json.dumps(record)}})
    assert '"jr2-held-ca"' in inventory and '"jr2-ca"' in inventory
    kube("delete", "secret/jr2-held-ca", "configmap/jr2-ca")
    assert troubles(converged) == {}


def test_a_run_that_writes_leaves_its_name_and_no_other_does(owner, kube, ansible, no_writes):  # noqa: F811
    account = f"system:serviceaccount:{kube.namespace}:instance-owner"
    succeeded(owner.converge())
    first, templates = stored_change(kube), owner.templates()
    assert first == {"time": first["time"], "user": account}
    assert abs(datetime.fromisoformat(first["time"]) - datetime.now(UTC)) < timedelta(minutes=2)
    job = {"awx_job_id": 42, "awx_user_name": "ops\n{{ nobody }}"}
    with no_writes():
        assert not succeeded(owner.converge(**job))["any_changed"]
        assert not succeeded(owner.converge(check_mode=True, **job))["any_changed"]
        assert succeeded(owner.converge(check_mode=True, jr2_effects=[], **job))["any_changed"]

    kube("delete", "service", "jr2-orchestrator")
    ansible.run("site.yml", {**owner.variables, **job})
    status = succeeded(owner.status())
    assert (status["version"], status["live_runs"], status.get("warnings")) == ("0.5.1", None, None)
    signed = {"user": account, "awx_user": "ops {{ nobody }}", "awx_job": "42", "unsigned_time": None}
    assert status["last_change"] == {"time": stored_change(kube)["time"], **signed}
    assert owner.templates() == templates

    def said_with(annotation):
        kube.patch("configmap", "agentinfra.jr2", {"metadata": {"annotations": {LAST_CHANGE: annotation}}})
        return next(note for note in owner.status()["notes"] if "last change" in note)

    stale = said_with(json.dumps({**first, "time": "2020-01-01T00:00:00Z", "later": "field"}))
    assert f"or used an earlier release; before that, 2020-01-01T00:00:00Z by {account}" in stale
    for unreadable in ("{", "[]", '{"time": 5}', '{"time": ""}', None):
        assert "last change: not recorded" in said_with(unreadable)
    with no_writes():
        assert changes(owner.converge()) == {}

    listing = call("platforms_info", variables={"agentinfra_kubeconfig": str(owner.variables["agentinfra_kubeconfig"])})
    assert "To judge one, set jr2_instance_path, jr2_name" in failure(listing)
    assert "jr2 Instances are found by listing all namespaces: The API server answered 403" in listing["msg"]


def test_with_no_name_it_lists_the_instances(instance, kube, ansible, cluster, no_writes):
    def listed():
        found = call("platforms_info", cluster)
        return found, next(each for each in found["instances"] if each["namespace"] == kube.namespace)

    succeeded(instance.converge())
    with no_writes():
        played = ansible.run("status.yml", check=False)
    line = f"jr2 {kube.namespace}, in the namespace {kube.namespace}: installed, version 0.5.1, last change "
    assert f"{line}{stored_change(kube)['time']} by tester" in played.output
    succeeded(instance.teardown())
    assert listed()[1]["state"] == "torn down"
    kube.patch("configmap", "agentinfra.jr2", {"data": {"inventory.json": "{"}})
    found, entry = listed()
    assert (entry["state"], f"{kube.namespace}/agentinfra.jr2 is damaged" in failure(found)) == ("unknown", True)
    kube("delete", "configmap", "agentinfra.jr2")
    assert "nothing is named" in failure(call("platforms_info", cluster, variables={"agentinfra_min_days": 30}))


@pytest.mark.parametrize("refused", ["selfsubjectreviews", "last-change"])
def test_a_run_succeeds_although_it_cannot_leave_its_name(instance, proxy, refused):
    proxy.fault = lambda request: (403, "no") if refused in f"{request.path}{request.body}" else None
    result = succeeded(instance.converge(agentinfra_kubeconfig=proxy.kubeconfig, **NO_PARTS))
    (line,) = (note for note in instance.status()["notes"] if "last change" in note)
    if refused == "last-change":
        assert "Who made this change was not recorded" in result["warnings"] and "not recorded" in line
    else:
        assert line.endswith("by a user whom the API server did not name")
