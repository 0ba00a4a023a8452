"""Taking over what `jr2 up` made, on real nodes."""

import base64
import json

import pytest

from tests.harness.jr2.instance import changes
from tests.harness.jr2.upstream_installs import OLD_CREDENTIALS, install_0_3_0, install_0_5_1, variables_for
from tests.harness.operations import consent_to, failure, succeeded

pytestmark = pytest.mark.usefixtures("nodes")
IN_ORCHESTRATOR = ("exec", "deployment/jr2-orchestrator", "--", "sh", "-c")


def pods_of(kube, *apps):
    pods = kube.get("pod", f"--selector=app in ({','.join(apps)})")["items"]
    return {pod["metadata"]["uid"]: pod["status"]["containerStatuses"][0]["restartCount"] for pod in pods}


def everything_stored(kube):
    items = kube.get("secret,configmap,deployment,statefulset")["items"]
    secrets = (value for body in items if body["kind"] == "Secret" for value in body.get("data", {}).values())
    return json.dumps(items) + "".join(base64.b64decode(value).decode() for value in secrets)


def test_0_5_1_keeps_its_keys_and_its_orchestrator_and_effector_run_on(instance, kube, no_writes):
    install_0_5_1(kube)
    for name in ("deployment/jr2-orchestrator", "deployment/jr2-instance-effector", "statefulset/jr2-instance-harness"):
        kube("rollout", "status", name, "--timeout=180s")
    kube(*IN_ORCHESTRATOR, "echo runs > /instance/.jr2/mark")
    keys, pods = instance.keys(), pods_of(kube, "jr2-orchestrator", "jr2-instance-effector")
    instance.variables = variables_for("full", kube.namespace)

    assert "deleted" not in changes(instance.converge()).values()
    assert (instance.keys(), pods_of(kube, "jr2-orchestrator", "jr2-instance-effector")) == (keys, pods)
    assert kube(*IN_ORCHESTRATOR, "cat /instance/.jr2/mark") == "runs\n"
    ours = kube.get("secret", "--selector=jr2.dev/instance")
    assert "last-applied-configuration" not in json.dumps(ours)
    with no_writes():
        assert not succeeded(instance.converge())["any_changed"]


def test_0_3_0_is_upgraded_and_cleared_once_its_sandboxes_have_ended(instance, kube, no_writes):
    install_0_3_0(kube)
    kube("rollout", "status", "deployment/jr2-orchestrator", "--timeout=180s")
    kube(*IN_ORCHESTRATOR, "echo runs > /instance/.jr2/mark")
    signing_key = kube.secret("jr2-instance")["JR2_SIGNING_KEY"]
    config = {"name": "jr2-held", "items": [{"key": "envoy.json", "path": "envoy.json"}]}
    values = {"sources": [{"secret": {"name": "jr2-held-secrets"}}]}
    instance.start_sandbox(volumes=[{"name": "config", "configMap": config}, {"name": "values", "projected": values}])
    assert all(value in everything_stored(kube) for value in OLD_CREDENTIALS)
    instance.variables = variables_for("menu-agents", kube.namespace)

    with no_writes():
        refused = instance.converge()
    assert "ends its live runs, of which these Sandboxes are part: ws-1" in failure(refused)
    result = instance.converge(**consent_to(refused))
    expected = {
        "Deployment/jr2-instance-harness": "deleted",
        "Secret/jr2-git-5bb6f1cd": "deleted",
        "Secret/jr2-held-secrets": "kept",
    }
    assert expected.items() <= changes(result).items()
    assert "Kept the key envoy.json" in result["notes"]
    assert set(kube.get("configmap", "jr2-held")["data"]) == {"envoy.json", "held-instance.json", "program.lua"}
    with no_writes():
        assert not succeeded(instance.converge())["any_changed"]

    kube("delete", "pod", "ws-1")
    assert changes(instance.converge()) == {"Secret/jr2-held-secrets": "deleted", "ConfigMap/jr2-held": "updated"}
    stored = everything_stored(kube)
    assert [
        text for text in (*OLD_CREDENTIALS, "content-hash", "JR2_CONTENT_HASH", '"held.json"') if text in stored
    ] == []
    assert "pods/exec" not in json.dumps(kube.get("role", "jr2-orchestrator"))
    assert kube.secret("jr2-instance")["JR2_SIGNING_KEY"] == signing_key
    assert kube(*IN_ORCHESTRATOR, "cat /instance/.jr2/mark") == "runs\n"
    with no_writes():
        assert not succeeded(instance.converge())["any_changed"]
