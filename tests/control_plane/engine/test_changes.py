"""What counts as a change, and what check mode shows."""

import base64
import hashlib

import pytest

from tests.harness.engine.samples import config_map, definition, diff_text, main_container, secret, service, widget
from tests.harness.kube import manifest, workload
from tests.harness.operations import call, failure, outcomes, succeeded


def test_values_that_the_server_rewrites_are_no_change(apply, no_writes):
    objects = workload("Deployment", "web", {"resources": {"limits": {"cpu": "1000m"}}}), service()
    assert set(outcomes(apply(*objects)).values()) == {"created"}
    with no_writes():
        for result in (apply(*objects, check_mode=True, diff=True), apply(*objects, diff=True)):
            assert set(outcomes(result).values()) == {"unchanged"}
            assert not result["changed"]
            assert "diff" not in result


def test_a_diff_names_the_changed_key_and_shows_no_value(apply):
    apply(secret(same="constant-value", password="first-value"))
    result = apply(secret(same="constant-value", password="second-value"), diff=True)
    [diff] = result["diff"]
    assert set(diff["after"].splitlines()) - set(diff["before"].splitlines()) == {"  password: '(hidden: new value)'"}
    for value in (b"constant-value", b"first-value", b"second-value"):
        for form in (value.decode(), base64.b64encode(value).decode(), hashlib.sha256(value).hexdigest()[:8]):
            assert form not in str(result)


def test_check_mode_plans_a_namespace_a_definition_and_its_object(cluster, kube, no_writes):
    group = f"{kube.namespace}.example.com"
    options = {"name": "web", "namespace": kube.namespace, "diff": True}
    objects = [widget(group), definition(group), manifest("Namespace", kube.namespace), workload("Deployment", "web")]
    with no_writes():
        planned = call("apply", cluster, objects=objects, check_mode=True, **options)
        assert list(outcomes(planned).values()) == ["created"] * 4
        assert "size: 1" in diff_text(planned)
        assert "does not exist" in failure(call("apply", cluster, objects=objects[:2], check_mode=True, **options))
    assert outcomes(call("apply", cluster, objects=objects, wait=False, **options)) == outcomes(planned)
    with no_writes():
        assert not succeeded(call("apply", cluster, objects=objects, wait=False, **options))["changed"]


def test_a_missing_namespace_is_named_once_and_not_for_each_object(cluster, kube, no_writes):
    objects = [config_map(), service(), manifest("Servise", "web")]
    with no_writes():
        result = call("apply", cluster, name="web", namespace=kube.namespace, objects=objects)
    assert failure(result).splitlines()[1:] == [
        f"- Namespace {kube.namespace} does not exist, and is not among the objects. Add it, or create it",
        f"- Servise {kube.namespace}/web: the cluster does not serve Servise in v1",
    ]


def test_a_missing_namespace_that_does_not_hold_the_inventory_is_named_once_too(cluster, kube, no_writes):
    """The objects have its name, as they often do, and must not be taken for it."""
    options = {"name": kube.namespace, "namespace": kube.namespace, "inventory_namespace": "default"}
    objects = [manifest(kind, kube.namespace) for kind in ("ConfigMap", "Secret")]
    with no_writes():
        result = call("apply", cluster, objects=objects, **options)
    assert failure(result).splitlines()[1:] == [
        f"- Namespace {kube.namespace} does not exist, and is not among the objects. Add it, or create it"
    ]


@pytest.fixture
def limited_user(apply, kube):
    """It may neither bind any role nor read any Namespace but its own."""
    name, everything_but_binding = kube.namespace, "--verb=get,list,create,patch,update,delete"
    built_in = "*.rbac.authorization.k8s.io,*.apiextensions.k8s.io,*.coordination.k8s.io"
    resources = f"--resource=configmaps,{built_in},*.{name}.example.com"
    kube("create", "clusterrole", f"{name}-user", everything_but_binding, resources)
    kube("create", "clusterrolebinding", name, f"--clusterrole={name}-user", f"--user={name}")
    kube("create", "role", "reader", "--verb=get", "--resource=namespaces")
    kube("create", "rolebinding", "reader", "--role=reader", f"--user={name}")
    yield name
    kube("delete", f"clusterrole/{name}-user", f"clusterrolebinding/{name}")


def test_a_namespace_that_may_not_be_read_is_not_taken_for_missing(apply, kube, limited_user):
    group = f"{kube.namespace}.example.com"
    elsewhere = {**widget(group), "metadata": {"name": "one", "namespace": "default"}}
    planned = apply(definition(group), elsewhere, check_mode=True, impersonate_user=limited_user)
    assert outcomes(planned)["Widget/one"] == "created"

    # Once the kind is served, a dry run can tell, even while its definition changes.
    succeeded(apply(definition(group), wait=True))
    nowhere = {**elsewhere, "metadata": {"name": "one", "namespace": "nowhere"}}
    refused = apply(definition(group, ("v1", "v2")), nowhere, check_mode=True, impersonate_user=limited_user)
    assert "Namespace nowhere does not exist" in failure(refused)


def test_a_missing_namespace_is_found_for_a_kind_that_is_only_planned(cluster, kube, no_writes):
    group = f"{kube.namespace}.example.com"
    options = {"name": kube.namespace, "namespace": kube.namespace, "inventory_namespace": "default"}
    with no_writes():
        result = call("apply", cluster, objects=[definition(group), widget(group)], **options)
    assert f"Namespace {kube.namespace} does not exist" in failure(result)


@pytest.mark.parametrize(
    ("field", "needed"),
    [
        ("serviceAccountName", manifest("ServiceAccount", "web")),
        ("runtimeClassName", manifest("RuntimeClass", "web", "node.k8s.io/v1", handler="runsc")),
        ("priorityClassName", manifest("PriorityClass", "web", "scheduling.k8s.io/v1", value=1)),
    ],
)
def test_what_a_pod_needs_may_be_planned_but_a_namesake_is_not_taken_for_it(apply, no_writes, field, needed):
    pod = manifest("Pod", "main", spec=workload("Deployment", "web", pod={field: "web"})["spec"]["template"]["spec"])
    elsewhere = {**manifest("ServiceAccount", "web"), "metadata": {"name": "web", "namespace": "default"}}
    with no_writes():
        assert outcomes(apply(pod, needed, check_mode=True))["Pod/main"] == "created"
        assert 'pods "main" is forbidden' in failure(apply(pod, service("web"), elsewhere))


@pytest.mark.parametrize(
    ("by", "kind"), [("RoleBinding", "Role"), ("RoleBinding", "ClusterRole"), ("ClusterRoleBinding", "ClusterRole")]
)
def test_a_limited_account_may_bind_a_planned_role_but_not_its_namesake(apply, limited_user, no_writes, by, kind):
    rbac, name = "rbac.authorization.k8s.io", limited_user
    namesakes = config_map(name), manifest("Role" if kind == "ClusterRole" else "ClusterRole", name, f"{rbac}/v1")
    binding = manifest(by, "binding", f"{rbac}/v1", roleRef={"apiGroup": rbac, "kind": kind, "name": name})
    with no_writes():
        planned = apply(binding, manifest(kind, name, f"{rbac}/v1"), check_mode=True, impersonate_user=name)
        assert outcomes(planned)[f"{by}/binding"] == "created"
        assert f'"{name}" not found' in failure(apply(binding, *namesakes, impersonate_user=name))


def test_a_secret_key_that_is_no_longer_listed_goes(apply, kube):
    apply(secret(a="one", b="two"))
    assert outcomes(apply(secret(a="one"))) == {"Secret/login": "updated"}
    assert kube.secret("login") == {"a": "one"}
    assert not apply(secret(a="one"))["changed"]


@pytest.mark.parametrize("manager", ["kubectl-edit", "some-dashboard"])
def test_additions_by_hand_are_seen_and_removed(apply, kube, no_writes, manager):
    objects = workload("Deployment", "web", {"env": [{"name": "OURS", "value": "1"}]}), config_map()
    apply(*objects)
    kube("set", "env", "deployment/web", "STRAY=1", f"--field-manager={manager}")
    kube.patch("configmap", "settings", {"data": {"stray": "x", "a": "edited"}}, f"--field-manager={manager}")
    with no_writes():
        planned = apply(*objects, check_mode=True, diff=True)
    assert set(outcomes(planned).values()) == {"updated"}
    assert all("stray" in each["before"].lower() and "stray" not in each["after"].lower() for each in planned["diff"])
    apply(*objects)
    assert main_container(kube.get("deployment", "web"))["env"] == [{"name": "OURS", "value": "1"}]
    assert kube.get("configmap", "settings")["data"] == {"a": "1"}
    with no_writes():
        assert not apply(*objects)["changed"]


def test_a_hand_edit_that_excludes_our_field_is_repaired(apply, kube):
    web = workload("Deployment", "web", {"readinessProbe": {"httpGet": {"port": 80}}})
    apply(web)
    path = "/spec/template/spec/containers/0/readinessProbe"
    kube.patch("deployment", "web", [{"op": "replace", "path": path, "value": {"tcpSocket": {"port": 80}}}])
    assert outcomes(apply(web)) == {"Deployment/web": "updated"}
    assert "tcpSocket" not in main_container(kube.get("deployment", "web"))["readinessProbe"]
    assert not apply(web)["changed"]


def test_restarts_labels_and_scaling_by_others_are_left_alone(apply, kube, no_writes):
    web = workload("Deployment", "web")
    apply(web)
    kube("rollout", "restart", "deployment/web")
    kube("label", "deployment/web", "team=blue")
    kube("scale", "deployment/web", "--replicas=3")
    with no_writes():
        assert not apply(web)["changed"]
    kube("set", "env", "deployment/web", "STRAY=1")
    apply(web)
    live = kube.get("deployment", "web")
    assert (live["spec"]["replicas"], live["metadata"]["labels"]["team"]) == (3, "blue")
    assert "kubectl.kubernetes.io/restartedAt" in live["spec"]["template"]["metadata"]["annotations"]


def test_a_field_that_leaves_an_atomic_list_is_a_change(apply, kube):
    def role(**limit):
        rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"], **limit}
        return manifest("Role", "reader", "rbac.authorization.k8s.io/v1", rules=[rule])

    apply(role(resourceNames=["one"]))
    assert outcomes(apply(role())) == {"Role/reader": "updated"}
    assert "resourceNames" not in kube.get("role", "reader")["rules"][0]


def test_an_unchanged_run_asks_no_more_for_more_objects(apply, cluster):
    asked = []
    for count in (10, 100):
        objects = [config_map(f"c{number}") for number in range(count)]
        apply(*objects)
        mark = cluster.audit.mark()
        assert not apply(*objects)["changed"]
        asked.append(len(cluster.audit.requests(since=mark)))
    assert asked[0] == asked[1] <= 4


def test_a_field_behind_a_closed_gate_is_refused_and_an_empty_one_is_not(apply, no_writes):
    gated = workload("Deployment", "web", pod={"hostnameOverride": "web.example.com"})
    with no_writes():
        assert "dropped spec.template.spec.hostnameOverride" in failure(apply(gated))
    succeeded(
        apply(workload("Deployment", "web", {"env": [], "stdin": False}, {"hostNetwork": False}, minReadySeconds=0))
    )


def test_text_numbers_are_converted_and_floats_are_refused(apply, kube, no_writes):
    succeeded(apply(workload("Deployment", "web", replicas="2")))
    assert kube.get("deployment", "web")["spec"]["replicas"] == 2
    with no_writes():
        message = failure(
            apply({**config_map(tag=1.10), "metadata": {"name": "c", "labels": {"v": 1.10}}}, secret(a=None))
        )
    assert "objects[0].data.tag: must be text, not a decimal number; quote it" in message
    assert "objects[0].metadata.labels.v" in message
    assert "objects[1].stringData.a: is empty" in message


def test_yaml_text_with_several_documents_and_a_list(apply):
    text = "\ufeffapiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: a}\r\ndata: {day: 2026-01-01}\r\n---\r\n"
    listed = {"apiVersion": "v1", "kind": "List", "items": [config_map("b")]}
    assert outcomes(apply(text, listed)) == {"ConfigMap/a": "created", "ConfigMap/b": "created"}


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ([], "objects: is empty"),
        ([config_map(), config_map()], "is listed twice"),
        ([{"kind": "ConfigMap"}], "objects[0].apiVersion: is required"),
        (["a: [b"], "is not valid YAML"),
        ([config_map(big="x" * (1 << 21))], "at most 1 MiB"),
        ([manifest("Gadget", "g", "nowhere.example.com/v1")], "does not serve Gadget"),
        ([config_map(), workload("Deployment", "web", replcas=1)], "replcas"),
    ],
)
def test_bad_input_is_refused_before_any_write(apply, no_writes, objects, words):
    with no_writes():
        assert words in failure(apply(*objects))


def test_an_empty_list_that_storage_drops_is_no_change(apply):
    web = workload("Deployment", "web", pod={"volumes": [{"name": "none", "projected": {"sources": []}}]})
    role = manifest("Role", "nothing", "rbac.authorization.k8s.io/v1", rules=[])
    apply(web, role)
    assert set(outcomes(apply(web, role)).values()) == {"unchanged"}


def test_an_object_that_has_lost_its_managers_is_repaired_in_one_run(apply, kube):
    apply(config_map())
    kube.patch("configmap", "settings", {"data": {"stray": "x"}, "metadata": {"managedFields": [{}]}})
    assert outcomes(apply(config_map())) == {"ConfigMap/settings": "updated"}
    assert kube.get("configmap", "settings")["data"] == {"a": "1"}
