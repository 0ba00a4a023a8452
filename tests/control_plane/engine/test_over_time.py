"""Objects whose API version, shape or set changes from one run to the next."""

import json
import shlex

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.cluster import connect

from tests.harness.cluster.processes import wait_for
from tests.harness.engine.samples import claim, config_map, definition, service, widget
from tests.harness.kube import workload
from tests.harness.operations import failure, outcomes, succeeded

BOTH, NEW = ("v1alpha1", "v1"), ("v1",)


@pytest.fixture
def group(kube):
    return f"{kube.namespace}.example.com"


@pytest.mark.parametrize("steps", [[BOTH, NEW], [NEW]], ids=["in two runs", "in one run"])
def test_an_object_moves_to_a_new_version_and_stays_editable(apply, kube, group, no_writes, steps):
    succeeded(apply(definition(group, BOTH), widget(group, version="v1alpha1")))
    kube.patch(f"widgets.v1alpha1.{group}", "one", {"spec": {"colour": "red"}}, "--field-manager=operator")
    results = [outcomes(apply(definition(group, versions), widget(group))) for versions in steps]
    assert results[0]["Widget/one"] == "updated"
    assert outcomes(apply(definition(group), widget(group, size=2)))["Widget/one"] == "updated"
    assert kube.get(f"widgets.v1.{group}", "one")["spec"] == {"size": 2, "colour": "red"}
    with no_writes():
        assert not succeeded(apply(definition(group), widget(group, size=2)))["changed"]


def test_a_version_that_is_only_planned_or_is_being_dropped_is_planned_truly(apply, group, no_writes):
    succeeded(apply(definition(group, BOTH), widget(group, version="v1alpha1")))
    with no_writes():
        planned = apply(definition(group, ("v2", *BOTH)), widget(group, version="v2"), check_mode=True)
        assert outcomes(planned)["Widget/one"] == "updated"
        assert "will not serve" in failure(apply(definition(group), widget(group, version="v1alpha1")))


def test_a_kind_that_another_run_has_just_defined_is_served(apply, proxy, group):
    objects, rivals = (definition(group), widget(group)), []

    def overtake(request):
        if request.path.endswith("/configmaps/agentinfra.set.web") and not rivals:
            rivals.append(apply(*objects))

    proxy.fault = overtake
    assert not succeeded(apply(*objects, kubeconfig=str(proxy.kubeconfig)))["changed"]
    assert outcomes(rivals[0])["Widget/one"] == "created"


def test_a_kind_that_another_run_has_just_removed_has_no_objects(apply, cluster, kube, group):
    succeeded(apply(definition(group), widget(group)))
    with connect(Task({}, False, False), {"kubeconfig": str(cluster.kubeconfig)}) as reader:
        assert len(reader.find(f"{group}/v1", "Widget")) == 1
        kube("delete", "crd", f"widgets.{group}")
        wait_for("its path to go", lambda: cluster.kubectl("get", "--raw", f"/apis/{group}/v1", check=False).returncode)
        assert reader.find(f"{group}/v1", "Widget") == []


def test_an_object_is_pruned_by_the_run_that_drops_its_version(apply, kube, group):
    succeeded(apply(definition(group, BOTH), widget(group, version="v1alpha1")))
    assert outcomes(apply(definition(group)))["Widget/one"] == "deleted"
    assert kube.names(f"widgets.v1.{group}") == set()


def test_an_object_is_pruned_in_a_version_that_its_group_does_not_prefer(apply, kube, group):
    other = definition(group, ("v2",), names={"kind": "Gadget", "plural": "gadgets"})
    other["metadata"]["name"] = f"gadgets.{group}"
    succeeded(apply(definition(group, BOTH), other, name="kinds"))
    succeeded(apply(widget(group, version="v1alpha1"), config_map()))
    succeeded(apply(definition(group), other, name="kinds"))
    assert outcomes(apply(config_map()))["Widget/one"] == "deleted"
    assert kube.names(f"widgets.v1.{group}") == set()


@pytest.mark.parametrize(("kind", "wait"), [("Widget", True), ("Widget", False), ("Service", False)])
def test_an_operator_outlives_its_resources(apply, kube, group, kind, wait):
    resource = widget(group) if kind == "Widget" else service("one")
    resource["metadata"]["finalizers"] = ["example.com/cleanup"]
    succeeded(apply(definition(group), workload("Deployment", "operator"), resource))
    assert "needs its controller to clear example.com/cleanup" in failure(apply(state="absent", wait=wait, timeout=1))
    assert "deletionTimestamp" not in kube.get("deployment", "operator")["metadata"]
    kube.patch(f"widgets.{group}" if kind == "Widget" else kind, "one", {"metadata": {"finalizers": None}})
    assert outcomes(apply(state="absent"))["Deployment/operator"] == "deleted"


# A kind, a field whose default excludes the new value, and that value.
EXCLUSIVE = [("Deployment", "strategy", {"type": "Recreate"}), ("StatefulSet", "updateStrategy", {"type": "OnDelete"})]


@pytest.mark.parametrize("maker", ["", "kubectl-client-side-apply", "another-installer"])
@pytest.mark.parametrize(("kind", "field", "value"), EXCLUSIVE)
def test_a_default_that_excludes_our_field_goes(apply, kube, no_writes, maker, kind, field, value):
    if maker:
        kube("create", "--filename=-", f"--field-manager={maker}", input=json.dumps(workload(kind, "web")))
    else:
        apply(workload(kind, "web"))
    kube("scale", kind, "web", "--replicas=3")
    wanted = workload(kind, "web", **{field: value})
    with no_writes():
        [diff] = succeeded(apply(wanted, adopt=True, check_mode=True, diff=True))["diff"]
    assert ("rollingUpdate" in diff["after"], "replicas: 3" in diff["after"]) == (False, True)
    assert outcomes(apply(wanted, adopt=True)) == {f"{kind}/web": "updated"}
    assert kube.get(kind, "web")["spec"][field] == value
    with no_writes():
        assert not succeeded(apply(wanted))["changed"]


ONE_OF = {
    "probe": [({"readinessProbe": how}, {}) for how in ({"exec": {"command": ["true"]}}, {"httpGet": {"port": 80}})],
    "variable": [
        ({"env": [{"name": "A", **how}]}, {})
        for how in ({"value": "a"}, {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}})
    ],
    "volume": [({}, {"volumes": [{"name": "a", **how}]}) for how in ({"emptyDir": {}}, {"configMap": {"name": "a"}})],
}


@pytest.mark.parametrize("choices", ONE_OF.values(), ids=ONE_OF)
def test_adoption_replaces_one_choice_by_another(apply, kube, choices):
    for name, (old, new) in {"there": choices, "back": choices[::-1]}.items():
        kube(
            "create", "--filename=-", "--field-manager=installer", input=json.dumps(workload("Deployment", name, *old))
        )
        assert outcomes(apply(workload("Deployment", name, *new), adopt=True))[f"Deployment/{name}"] == "updated"
        assert not succeeded(apply(workload("Deployment", name, *new)))["changed"]


def test_a_plan_that_removes_an_excluded_field_still_counts_other_programs_items(apply, kube, no_writes):
    apply(workload("Deployment", "web"))
    pod = "/spec/template/spec/containers"
    added = {f"{pod}/-": {"name": "sidecar", "image": "x"}, f"{pod}/0/readinessProbe": {"exec": {"command": ["true"]}}}
    patch = [{"op": "add", "path": path, "value": value} for path, value in added.items()]
    kube.patch("deployment", "web", patch, "--field-manager=tuner")
    recreate = {"strategy": {"type": "Recreate"}}
    with no_writes():
        [diff] = succeeded(apply(workload("Deployment", "web", **recreate), check_mode=True, diff=True))["diff"]
        probed = workload("Deployment", "web", {"readinessProbe": {"httpGet": {"port": 80}}}, **recreate)
        assert "more than 1 handler" in failure(apply(probed))
    assert "name: sidecar" in diff["after"]


def test_another_programs_field_that_excludes_ours_is_not_removed(apply, kube, no_writes):
    apply(workload("Deployment", "web"))
    kube.patch("deployment", "web", {"spec": {"strategy": {"rollingUpdate": {"maxSurge": 7}}}}, "--field-manager=tuner")
    with no_writes():
        assert "rollingUpdate: Forbidden" in failure(
            apply(workload("Deployment", "web", strategy={"type": "Recreate"}))
        )


@pytest.mark.parametrize("letting_go", [{"objects": [config_map()]}, {"state": "absent"}])
def test_what_a_set_has_kept_can_be_adopted(apply, kube, group, letting_go):
    kept = claim(), definition(group)
    apply(config_map(), *kept)
    assert "belongs to the set web" in failure(apply(*kept, name="two", adopt=True))
    succeeded(apply(**letting_go))
    assert "Set agentinfra_adopt" in failure(apply(*kept, name="two"))
    assert set(outcomes(apply(*kept, name="two", adopt=True)).values()) == {"updated"}
    assert "belongs to the set two" in failure(apply(*kept, adopt=True))


def test_a_set_can_list_again_what_it_has_kept(apply):
    apply(config_map(), claim())
    apply(config_map())
    assert outcomes(apply(config_map(), claim()))["PersistentVolumeClaim/data"] == "unchanged"


def test_a_live_object_moves_by_the_command_that_the_refusal_gives(apply, cluster, kube):
    web = workload("Deployment", "web")
    apply(web, config_map())
    pods = wait_for("a pod", lambda: kube.names("pod"))
    cluster.kubectl(*shlex.split(failure(apply(web, name="two")).partition("run: kubectl ")[2]))
    assert outcomes(apply(config_map()))["Deployment/web"] == "kept"
    assert outcomes(apply(web, name="two")) == {"Deployment/web": "updated"}
    assert kube.names("pod") == pods
