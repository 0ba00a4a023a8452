"""A plan is shown, written to files, and carried out only if it is the one that was approved."""

import base64
import json
import sys

import yaml
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply.lock import Lock

from tests.harness.jr2.instance import CHAT_TOKEN, MODEL_KEY, changes, with_secret
from tests.harness.operations import approval_of, failure, succeeded

REFUSED = "is not one that was approved, so nothing was changed"


def digest(instance, **overrides):
    return succeeded(instance.step("plan", check_mode=True, **overrides))["plan_digest"]


def test_a_setting_from_a_secret_variable_and_a_patch_of_the_check_pods_are_covered(instance, monkeypatch):
    registries = ["one.example.com", "two.example.com"]
    # As the values of jr2_env are.
    monkeypatch.setattr(Task, "hide", lambda task, _values, hide=Task.hide: hide(task, registries))
    plans = [succeeded(instance.step("plan", check_mode=True, jr2_kit_registry=each)) for each in registries]
    assert plans[0]["plan_digest"] != plans[1]["plan_digest"]
    patch = {"target": {"kind": "Pod"}, "patch": {"spec": {"hostNetwork": True}}}
    assert digest(instance, jr2_patches=[patch]) != digest(instance)


def test_an_instance_lives_by_approved_plans(instance, kube, no_writes, monkeypatch):
    planned = instance.step("plan", check_mode=True)
    with no_writes():
        assert REFUSED in failure(instance.converge(**approval_of(planned), jr2_storage_size="7Gi"))
    assert digest(instance, jr2_secrets=with_secret("CHAT_TOKEN", "a wrong guess")) == planned["plan_digest"]
    elsewhere = [{**instance.variables["jr2_effects"][0], "url": "https://other.example.com/"}]
    assert digest(instance, jr2_effects=elsewhere) != planned["plan_digest"]
    done = instance.converge(**approval_of(planned))
    assert changes(done)["Secret/jr2-instance"] == "created" and done["plan_digest"] == planned["plan_digest"]
    with no_writes():
        assert not succeeded(instance.converge(**approval_of(planned)))["any_changed"]

    instance.variables.update(jr2_secrets=with_secret("CHAT_TOKEN", "a new token"), jr2_held_ca_rotation="1")
    planned = instance.step("plan", check_mode=True)
    shown = planned["plan_review"]
    fields = {(each["kind"], each["name"]): each["fields"] for each in shown["changes"]}
    assert fields["Secret", "jr2-instance-effector"] == ["data.secret.CHAT_TOKEN"]
    assert [each.rpartition("/")[2] for each in shown["restarts"]] == ["jr2-instance-harness", "jr2-instance-effector"]
    assert [loss["name"][:7] for loss in shown["losses"]] == ["held-ca"]
    assert digest(instance, jr2_held_ca_rotation="2") != planned["plan_digest"]

    def scale(replicas):
        kube("scale", "deployment/jr2-orchestrator", f"--replicas={replicas}")

    acquire = Lock.acquire
    with monkeypatch.context() as patch:
        patch.setattr(Lock, "acquire", lambda lock, timeout: (scale(0), acquire(lock, timeout)))
        keys = instance.keys()
        assert REFUSED in failure(instance.converge(**approval_of(planned)))
        assert instance.keys() == keys

    planned = instance.step("plan", check_mode=True)
    run = succeeded(instance.step("plan", **approval_of(planned)))["run"]
    run = succeeded(instance.step("held_pki", run=run, **approval_of(planned)))["run"]
    scale(3)
    message = failure(instance.step("orchestrator", run=run, **approval_of(planned)))
    assert "stopped partway" in message and "jr2-orchestrator would be updated" in message
    assert kube.get("deployment", "jr2-orchestrator")["spec"]["replicas"] == 3
    assert REFUSED in failure(instance.converge(**approval_of(planned)))

    alone = instance.step("orchestrator", check_mode=True)
    with no_writes():
        assert REFUSED in failure(instance.step("orchestrator", **approval_of(planned)))
    assert changes(instance.step("orchestrator", **approval_of(alone))) == {"Deployment/jr2-orchestrator": "updated"}
    assert changes(instance.converge(**approval_of(instance.step("plan", check_mode=True))))

    keeping = instance.teardown(check_mode=True)
    with no_writes():
        assert REFUSED in failure(instance.teardown(agentinfra_purge=True, **approval_of(keeping)))
    succeeded(instance.teardown(**approval_of(keeping)))
    assert kube.get("deployment", "jr2-orchestrator") is None


def test_the_operators_removal_is_approved_with_the_instances(empty_cluster, instance, kube, no_writes):
    succeeded(instance.converge(**approval_of(instance.step("plan", check_mode=True))))
    only_jr2, both = instance.teardown(check_mode=True), instance.teardown("jr2", "operator", check_mode=True)
    assert "CustomResourceDefinition" in {each["kind"] for each in both["plan_review"]["changes"]}
    with no_writes():
        assert REFUSED in failure(instance.teardown("jr2", "operator", **approval_of(only_jr2)))
    succeeded(instance.teardown("jr2", "operator", **approval_of(both)))
    assert kube.get("priorityclass", "jr2-control") is None


def test_playbooks_show_their_plans_and_write_them_to_files(instance, ansible, cluster, kube, tmp_path, no_writes):
    folder = tmp_path / "plans" / "localhost"
    variables = {**instance.variables, "agentinfra_plan_path": folder.parent}
    succeeded(instance.converge())
    purge = {**variables, "agentinfra_teardown": "jr2", "agentinfra_purge": True}
    with no_writes():
        played = ansible.run("teardown.yml", purge, "--check")
    assert f"Cluster: {cluster.server}, context " in played.output
    assert f"  delete PersistentVolumeClaim {kube.namespace}/jr2-state\n" in played.output
    assert "is deleted, with every run" in played.output.partition("Losses:")[2].partition("Plan digest")[0]

    variables["jr2_secrets"] = with_secret("CHAT_TOKEN", "canary-new")
    with no_writes():
        played = ansible.run("site.yml", {**variables, "agentinfra_fail_on_change": "true"}, "--check", check=False)
    assert [each["task"] for each in played.results if each["failed"]] == ["Fail if anything would change"]
    assert f"update Secret {kube.namespace}/jr2-instance-effector: data.secret.CHAT_TOKEN" in played.failure
    [plan] = json.loads((folder / "plan.json").read_text())["plans"]
    assert [plan["plan_digest"]] == played.digests and "teardown" not in (folder / "plan.md").read_text()
    manifests = list(yaml.safe_load_all((folder / "manifests.yml").read_text()))
    assert {"Deployment", "StatefulSet", "Secret", "NetworkPolicy"} <= {each["kind"] for each in manifests}
    written = "".join(path.read_text() for path in folder.iterdir())
    checksums = [each["metadata"].get("annotations", {}).items() for each in instance.templates().values()]
    secrets = [
        MODEL_KEY,
        CHAT_TOKEN,
        "canary-new",
        *(text for key in instance.keys().values() for text in key.values()),
    ]
    secrets += [text for each in checksums for name, text in each if "digest" in name]
    assert [each for each in secrets if each in written or base64.b64encode(each.encode()).decode() in written] == []

    # Under another Python the module is launched, and can print nothing while it runs.
    (other := tmp_path / "python").write_text(
        f'#!/bin/sh\ngrep -c "^Plan digest" {tmp_path}/run-2.log >> {tmp_path}/shown\nexec {sys.executable} "$@"\n'
    )
    other.chmod(0o755)
    launched = {"ansible_python_interpreter": str(other), "agentinfra_expect_plan": f" {played.digests[0].upper()} ,"}
    applied = ansible.run("site.yml", {**variables, **launched})
    assert applied.digests == played.digests and (tmp_path / "shown").read_text().split()[:2] == ["0", "1"]
    assert kube.secret("jr2-instance-effector")["secret.CHAT_TOKEN"] == "canary-new"

    assert "Add --check" in ansible.fail("site.yml", {**variables, "agentinfra_fail_on_change": True})
    assert json.loads((folder / "plan.json").read_text()) == {
        "format": 1,
        "host": "localhost",
        "complete": False,
        "plans": [],
    }


def test_an_annotation_that_a_patch_gives_the_keys_is_covered(instance):
    def copied_to(namespaces):
        patch = {"metadata": {"annotations": {"replicator.example/replicate-to": namespaces}}}
        return digest(instance, jr2_patches=[{"target": {"kind": "Secret", "name": "jr2-instance"}, "patch": patch}])

    assert copied_to("ci") != copied_to(".*")
