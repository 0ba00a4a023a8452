"""The operator and the PriorityClasses, which all Instances share."""

import shutil

from ansible_collections.agentinfra.kube.plugins.module_utils._kube.waiting import Waiter

from tests.harness.cluster.processes import wait_for
from tests.harness.doubles import KIT
from tests.harness.jr2.instance import NO_PARTS, Instance, changes
from tests.harness.kube import Kube, lapsed_lease
from tests.harness.operations import failure, outcomes, succeeded

OPERATOR = "jr2-controller-manager"


def test_its_life_among_two_instances(empty_cluster, instance, no_writes):
    system, second = Kube(empty_cluster, "jr2-system"), Instance(empty_cluster, Kube(empty_cluster, "second"))
    for each in (instance, second):
        each.variables.update(NO_PARTS)

    def image():
        return system.get("deployment", OPERATOR)["spec"]["template"]["spec"]["containers"][0]["image"]

    with no_writes():
        planned = changes(instance.converge(check_mode=True))
    assert changes(instance.converge()) == planned
    assert image() == "ghcr.io/snapwich/jr2-operator:0.5.1"

    result = second.converge(jr2_kit_registry="mirror.example.com")
    assert f"installed by the Instance in {instance.kube.namespace}" in result["warnings"]
    assert image() == "ghcr.io/snapwich/jr2-operator:0.5.1"
    instance.converge(jr2_kit_registry="first.example.com/")
    assert image() == "first.example.com/jr2-operator:0.5.1"

    system("label", "deployment", OPERATOR, "jr2.dev/version=0.5.1-rc.1", "--overwrite")
    assert "newer than 0.5.1" in instance.converge(jr2_kit_registry="other.example.com")["notes"]
    assert image() == "first.example.com/jr2-operator:0.5.1"
    system("label", "deployment", OPERATOR, "jr2.dev/version=0.3.0", "--overwrite")
    second.converge(jr2_kit_registry="mirror.example.com")
    assert image() == "mirror.example.com/jr2-operator:0.5.1"

    shared = {f"Deployment/{OPERATOR}", "PriorityClass/jr2-control", "CustomResourceDefinition/repos.core.jr2.dev"}
    first = outcomes(instance.teardown("jr2", "operator"))
    assert {first[name] for name in shared} == {"kept"}
    assert not shared & outcomes(second.teardown("jr2")).keys()
    last = outcomes(second.teardown("operator"))
    assert {last[name] for name in shared} == {"deleted"}
    assert system.get("priorityclass", "jr2-control") is None
    assert last["Namespace/jr2-system"] == "deleted"
    with no_writes():  # The namespace takes some seconds to go.
        assert not succeeded(second.teardown("operator"))["changed"]


def test_the_users_own_jr2_system_outlives_the_operator(empty_cluster, instance):
    system = Kube(empty_cluster, "jr2-system").make_namespace()
    succeeded(instance.converge(**NO_PARTS))
    assert outcomes(instance.teardown("jr2", "operator"))["Namespace/jr2-system"] == "kept"
    assert system.names("deployment") == set()

    default = Kube(empty_cluster, "default")
    default.create(lapsed_lease("agentinfra.jr2-operator"))
    succeeded(instance.teardown("operator"))
    assert default.names("lease") == set()


def test_nothing_shared_is_made_when_the_user_has_their_own(empty_cluster, instance):
    classes = {"control": "system-cluster-critical", "sandbox": "missing"}
    result = succeeded(instance.converge(jr2_operator_manage="false", jr2_priority_classes=classes))
    assert "PriorityClass missing (jr2_priority_classes.sandbox) does not exist" in result["warnings"]
    assert not any("jr2" in name for name in instance.kube.names("priorityclass,crd,namespace"))


def test_a_manifest_without_the_placeholder_is_refused(instance, tmp_path, no_writes):
    manifest = shutil.copytree(KIT, tmp_path / "kit") / "@jr2/cli/manifests/operator.yaml"
    manifest.write_text(manifest.read_text().replace("controller:latest", "controller:other"))
    with no_writes():
        assert "image: controller:latest" in failure(instance.converge(jr2_kit_path=tmp_path / "kit"))


def test_an_instance_follows_an_operator_that_its_owner_changes_during_the_wait(instance, cluster, monkeypatch):
    """No pod runs here, so the wait is a stand-in, in which the owner's change rolls out."""
    system = Kube(cluster, "jr2-system")
    instance.variables.update(NO_PARTS)
    succeeded(instance.step("priority_classes"))
    succeeded(instance.step("operator"))
    (container,) = system.get("deployment", OPERATOR)["spec"]["template"]["spec"]["containers"]

    def roll_out(image):
        system("set", "image", f"deployment/{OPERATOR}", f"{container['name']}={image}")
        system("delete", "replicaset", "--all", "--cascade=foreground")
        wait_for("its pod", lambda: system("get", "pod", "--output=jsonpath={..containers[*].image}") == image)

    images = ["owners.example.com/jr2-operator:0.5.1"]
    monkeypatch.setattr(Waiter, "wait", lambda *_, **__: images and roll_out(images.pop()))
    try:
        succeeded(instance.step("operator", agentinfra_wait=True))
        assert not images
    finally:
        system("set", "image", f"deployment/{OPERATOR}", f"{container['name']}={container['image']}")
