"""What has rolled out and does not work, and whose log says why."""

import copy
import subprocess
from types import SimpleNamespace

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._core.inputs import Input
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.run_options import CHECKS, RunOptions
from ansible_collections.agentinfra.kube.plugins.module_utils._readiness.verdict import Observed, Verdict, epoch
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.names import COMPONENTS
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.asset_check import SCRIPT
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.evaluators.common import Symptom
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.evaluators.pool_deployment import (
    ControllerView,
    last_change,
    unapplied,
    unapplied_verdict,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.probes import sidecar_port
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.suspects import Suspect, suspects

from tests.unit.test_substrate_evaluators import ROLLED, ROLLING, assert_says, pod


def affinity(*zones):
    term = {"matchExpressions": [{"key": "zone", "operator": "In", "values": list(zones)}]}
    return {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}


POOL = {
    "metadata": {"name": "general", "namespace": "workers"},
    "spec": {
        "replicas": 2,
        "workerImage": "worker",
        "template": {
            "labels": {"a": "b"},
            "annotations": {},
            "nodeSelector": {"disk": "ssd"},
            "tolerations": [{"key": "spot", "operator": "Exists", "value": ""}],
            "priorityClassName": "",
            "nodeAffinity": affinity("a", "b"),
            "resources": {"requests": {"cpu": "0.5", "memory": "1.5Gi"}, "limits": {"cpu": 1.0001, "memory": "2e9"}},
        },
    },
}
# As the server spells it, with what upstream's controller adds for a microvm, and a mesh's sidecar.
RESOURCES = {"requests": {"cpu": "500m", "memory": "1536Mi"}, "limits": {"cpu": "1001m", "memory": "2G", "a/kvm": "1"}}
POD = {
    "containers": [{"name": "mesh", "image": "mesh"}, {"name": "ateom", "image": "worker", "resources": RESOURCES}],
    "nodeSelector": {"disk": "ssd", "ate.dev/sandboxClass": "microvm"},
    "tolerations": [{"key": "ate.dev/sandboxClass", "value": "microvm"}, {"key": "spot", "operator": "Exists"}],
    "affinity": {"nodeAffinity": affinity("a", "b")},
}
LABELS = {"a": "b", "ate.dev/worker-pool": "general"}
DEPLOYMENT = {"spec": {"replicas": 2, "template": {"metadata": {"labels": LABELS}, "spec": POD}}}


def test_what_the_controller_and_the_server_add_is_no_difference():
    assert unapplied(POOL, DEPLOYMENT) == {}


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("replicas", 0),
        ("workerImage", "newer"),
        ("labels", {"a": "c"}),
        ("annotations", {"a": "b"}),
        ("nodeSelector", {"disk": "ssd", "gpu": "yes"}),
        ("tolerations", [{"key": "spot", "operator": "Exists", "tolerationSeconds": 0}]),
        ("priorityClassName", "high"),
        ("nodeAffinity", affinity("a")),
        ("resources", {"requests": {"memory": "3Gi"}}),
        ("resources", {"limits": {"ephemeral-storage": "1e9"}}),
    ],
)
def test_each_field_of_a_pool_is_compared(field, value):
    pool = copy.deepcopy(POOL)
    (pool["spec"] if field in pool["spec"] else pool["spec"]["template"])[field] = value
    assert list(unapplied(pool, DEPLOYMENT)) == [field]


def logged(error, name="general", namespace="workers", deed="apply Deployment"):
    error = f"failed to {deed}: {error}"
    return f'{{"msg":"Reconciler error","WorkerPool":{{"name":"{name}","namespace":"{namespace}"}},"err":"{error}"}}'


@pytest.mark.parametrize(
    ("field", "controller", "expected"),
    [
        ("resources", (ROLLED, "", 59), "pending: has not applied its resources to its Deployment yet"),
        ("resources", (ROLLED, logged("it is invalid: too much"), 3), "failed: it is invalid: too much"),
        ("Deployment", (ROLLED, logged("a webhook denied the request"), 3), "failed: has not made its Deployment"),
        ("resources", (ROLLED, logged("the object has been modified"), 3), "pending"),
        ("resources", (ROLLED, logged("it is invalid", name="general-v2"), 3), "pending"),
        ("resources", (ROLLED, logged("it is invalid", namespace="others"), 3), "pending"),
        ("resources", (ROLLED, "", 60), "failed: after 60 s"),
        ("resources", (ROLLED, logged("workerpools/status is forbidden", deed="update status"), 3), "pending"),
        ("resources", (ROLLING, "", 600), "pending"),
        ("replicas", (ROLLED, "", 600), "pending"),
        ("Deployment", (ROLLED, "", 600), "pending"),
        ("replicas", (Verdict("failed", "it may not list"), "", 0), "failed: it may not list"),
    ],
)
def test_a_controller_that_is_only_behind_has_not_failed(field, controller, expected):
    verdict = unapplied_verdict(POOL, {field: (1, 2)}, ControllerView("ours", *controller))
    assert_says(verdict, expected)
    way_out = "within 17 minutes, or at once after `kubectl -n ate-system rollout restart deployment/ours`"
    assert (way_out in verdict.reason) == (verdict.state == "failed")


@pytest.mark.parametrize(("fields", "may_pass"), [(["replicas"], True), (["replicas", "resources"], False)])
def test_a_refusal_may_be_older_than_a_scaling(fields, may_pass):
    controller = ControllerView("ours", ROLLED, logged("it is forbidden"), 3)
    verdict = unapplied_verdict(POOL, dict.fromkeys(fields, (1, 2)), controller)
    assert (verdict.state, isinstance(verdict, Symptom)) == ("failed", may_pass)


def test_a_value_that_admission_may_have_raised_is_shown_beside_the_pools():
    pool = copy.deepcopy(POOL)
    pool["spec"]["template"]["resources"] = {"requests": {"cpu": "10m"}}
    reason = unapplied_verdict(pool, unapplied(pool, DEPLOYMENT), ControllerView("ours", ROLLED, "", 60)).reason
    for words in ('"cpu": "10m"', '"cpu": "500m"', "admission", "add substrate_pools to agentinfra_skip_checks"):
        assert words in reason


def test_a_status_write_is_no_change():
    made, edited, reported = (f"2026-01-0{day}T00:00:00Z" for day in (1, 2, 3))
    entries = [{"time": edited}, {"subresource": "scale"}, {"subresource": "status", "time": reported}]
    assert last_change({"metadata": {"creationTimestamp": made, "managedFields": entries}}, None) == epoch(edited)


@pytest.mark.parametrize(
    ("image", "args", "port"),
    [
        ("atenet", ["router"], 4040),
        ("atenet", ["--status-port", "9"], 9),
        ("atenet", ["--status-port=-1"], 0),
        ("envoy", [], 0),
    ],
)
def test_the_sidecars_port_follows_its_arguments(image, args, port):
    egress = pod("a", image=image)
    egress["spec"]["containers"][0]["args"] = args
    assert sidecar_port(egress, SimpleNamespace(images={"atenet": "atenet"})) == port


def test_the_signer_is_suspected_only_while_a_placed_pod_waits_for_its_volumes():
    def suspected(node, started):
        waiting = pod(node)
        waiting["spec"]["volumes"] = [{"projected": {"sources": [{"podCertificate": {}}]}}]
        waiting["status"]["conditions"] = [{"type": "PodReadyToStartContainers", "status": started}]
        return list(suspects("api", ROLLING, Observed({"kind": "Deployment"}, pods=[waiting])))

    assert suspected("a", "False") == [Suspect("signer")]
    assert suspected("a", "True") == suspected("", "False") == []


def test_a_node_with_no_asset_folder_answers_only_that_it_is_done(tmp_path):
    command = ["sh", "-c", SCRIPT, "check", tmp_path / "static-files", "0", "runsc-0"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "end\n", "")


def test_every_component_can_be_skipped_and_a_misspelt_one_is_refused():
    assert [name.removeprefix("substrate_") for name in CHECKS if name.startswith("substrate_")] == list(COMPONENTS)
    variables = Input({"agentinfra_skip_checks": "substrate_pools,substrate_assets"})
    RunOptions.read(variables)
    with pytest.raises(Failure, match=r"\[1\]: names no component of Substrate; the choices are .*substrate_sandbox"):
        variables.finish()
