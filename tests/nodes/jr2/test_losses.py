"""What only running pods can show of losses: a refused publish, live runs, and a claim that a pod holds."""

import json

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.archive import write_assembly
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.tree import scan

from tests.harness.jr2.instance import ALL_PARTS, changes
from tests.harness.operations import consent_to, failure, succeeded
from tests.harness.substrate.install import is_ready

pytestmark = pytest.mark.usefixtures("nodes")
EFFECTOR = "jr2-instance-effector"
IN_ORCHESTRATOR = ("exec", "deployment/jr2-orchestrator", "--", "sh", "-c")


def assembly(folder, *files):
    folder.mkdir()
    for name in ("package.json", *files):
        (folder / name).write_text("{}")
    return write_assembly(list(scan(folder, lambda *_: False)), folder.with_suffix(".tar")).archive


def states(instance):
    return {each["name"]: each["state"] for each in succeeded(instance.status())["components"]}


def test_a_serving_instance_outlives_a_refused_publish_and_loses_its_state_only_by_consent(
    instance, kube, no_writes, tmp_path
):
    instance.variables.update(jr2_menu_models=[], jr2_workspaces=[], jr2_assembly=assembly(tmp_path / "first"))
    first = succeeded(instance.converge())["assembly"]["hash"]
    moved = {
        "jr2_effects": [{**ALL_PARTS["jr2_effects"][0], "url": "https://new.example.com/post"}],
        "jr2_assembly": assembly(tmp_path / "second", "REFUSE_AT_PUBLISH"),
    }
    run = succeeded(instance.step("plan", **moved))["run"]
    run = succeeded(instance.step("effector", run=run, **moved))["run"]
    assert states(instance)["assembly"] == "skewed"
    assert "Put back as they were" in failure(instance.step("assembly", run=run, **moved))
    (pod,) = (each for each in kube.get("pod", f"--selector=app={EFFECTOR}")["items"] if is_ready(each))
    assert "chat.example.com" in kube("exec", pod["metadata"]["name"], "--", "cat", "/run/jr2/effector/effector.json")
    assert set(states(instance).values()) == {"ready"}

    held = json.dumps([{"hash": first, "kitVersion": "0.5.0", "runs": ["run-1", "run-2"]}])
    kube(*IN_ORCHESTRATOR, f"echo '{held}' > /instance/.jr2/assemblies/runs.json")
    kube("label", "deployment", "jr2-orchestrator", "jr2.dev/version=0.5.0", "--overwrite")
    assert {"jr2 version: 0.5.0", "jr2 live runs: 2, with 0 Sandboxes"} <= set(instance.status()["notes"])
    with no_writes():
        refused = instance.converge()
    assert "ends its 2 live runs" in failure(refused)
    # As after a run that wrote the new Orchestrator and stopped: the old Assembly is not loaded, and its runs wait.
    kube("label", "deployment", "jr2-orchestrator", "jr2.dev/version=0.5.1", "--overwrite")
    kube(*IN_ORCHESTRATOR, f"sed -i s/0.5.1/0.5.0/ /instance/.jr2/assemblies/{first}.json")
    with no_writes():
        assert consent_to(instance.converge()) == consent_to(refused)
    published = succeeded(instance.converge(**consent_to(refused)))
    assert (published["assembly"]["outcome"], len(published["losses"])) == ("published", 1)

    claim = kube.get("pvc", "jr2-state")["spec"]["volumeName"]
    kube("delete", "pvc", "jr2-state", "--wait=false")
    assert {name: state for name, state in states(instance).items() if state != "ready"} == {"objects": "failed"}
    with no_writes():
        refused = instance.converge()
    assert f"kubectl patch pv {claim}" in failure(refused)
    result = instance.converge(**consent_to(refused))
    assert (changes(result)["PersistentVolumeClaim/jr2-state"], result["assembly"]["outcome"]) == (
        "created",
        "published",
    )
