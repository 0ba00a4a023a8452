"""What controllers, autoscalers and admission write into our objects."""

import base64
import json

import pytest

from tests.harness.cluster.processes import wait_for
from tests.harness.engine.admission import MIRROR, mirroring
from tests.harness.engine.samples import claim, config_map, definition, job, main_container, secret, webhook, widget
from tests.harness.kube import manifest, workload
from tests.harness.operations import outcomes, succeeded

NOWHERE = {"service": {"name": "none", "namespace": "default"}}
WEBHOOK_CA = "/webhooks/0/clientConfig/caBundle"
CA = "the cluster's CA"


def hook(group, **client):
    return webhook(group.partition(".")[0], {**NOWHERE, **client}, group)


def converted(group):
    hook = {"conversionReviewVersions": ["v1"], "clientConfig": {**NOWHERE, "caBundle": "Cg=="}}
    return definition(group, ("v2", "v1"), conversion={"strategy": "Webhook", "webhook": hook})


def in_kubernetes_domain(group):
    group = group.replace("example.com", "k8s.io")
    defined = definition(group)
    defined["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved"}
    return [defined, widget(group)]


def tls(**data):
    return {**secret(**data), "type": "kubernetes.io/tls"}


# The objects for an API group; then who writes what, and where, into the last of them.
FILLED = {
    "an empty Secret": (lambda _: [manifest("Secret", "app")], "argocd-server", "/data", {"key": "c2lnbg=="}),
    "a Secret's empty value": (lambda _: [tls(**{"tls.crt": "", "tls.key": ""})], "certs", "/data/tls.key", "a2V5"),
    "a ConfigMap": (lambda _: [config_map()], "Go-http-client", "/data/leader", "one"),
    "a pod template": (lambda _: [workload("Deployment", "web")], "tuner", "/spec/template/spec/hostname", "web"),
    "no CA": (lambda group: [hook(group)], "kube-webhook-certgen", WEBHOOK_CA, CA),
    "an empty CA": (lambda group: [hook(group, caBundle="")], "gatekeeper", WEBHOOK_CA, CA),
    "a dummy CA": (lambda group: [hook(group, caBundle="Cg==")], "cert-manager-cainjector", WEBHOOK_CA, CA),
    "a CRD's dummy CA": (
        lambda group: [converted(group)],
        "cert-manager-cainjector",
        "/spec/conversion/webhook/clientConfig/caBundle",
        CA,
    ),
    "an empty list": (
        lambda _: [manifest("ServiceAccount", "app", imagePullSecrets=[])],
        "registry-sync",
        "/imagePullSecrets",
        [{"name": "registry"}],
    ),
    "an empty binary value": (
        lambda _: [manifest("ConfigMap", "a", binaryData={"a": ""})],
        "x",
        "/binaryData/a",
        "a2V5",
    ),
    "an add-on's resource": (in_kubernetes_domain, "snapshotter", "/spec/class", "fast"),
}


@pytest.fixture
def ca(cluster):
    return base64.b64encode(cluster.ca_file.read_bytes()).decode()


def kind_and_name(body):
    group = body["apiVersion"].rpartition("/")[0]
    return f"{body['kind']}.{group}".rstrip("."), body["metadata"]["name"]


def at(body, path):
    for key in path.split("/")[1:]:
        body = body[int(key) if key.isdecimal() else key]
    return body


@pytest.mark.parametrize(("make", "manager", "path", "value"), FILLED.values(), ids=FILLED)
def test_what_a_program_has_filled_in_stays(apply, kube, no_writes, ca, make, manager, path, value):
    objects, value = make(f"{kube.namespace}.example.com"), ca if value == CA else value
    succeeded(apply(*objects))
    subject = kind_and_name(objects[-1])
    kube.patch(*subject, [{"op": "add", "path": path, "value": value}], f"--field-manager={manager}")
    with no_writes():
        assert not succeeded(apply(*objects))["changed"]
    objects[-1]["metadata"]["labels"] = {"release": "2"}
    assert list(outcomes(apply(*objects)).values())[-1] == "updated"
    assert at(kube.get(*subject), path) == value


def test_what_we_declare_is_ours_whoever_changes_it(apply, kube, ca):
    objects = hook(f"{kube.namespace}.example.com", caBundle=ca), config_map(a="1", empty="")
    apply(*objects)
    other_ca = base64.b64encode(2 * base64.b64decode(ca)).decode()
    kube.patch(*kind_and_name(objects[0]), [{"op": "add", "path": WEBHOOK_CA, "value": other_ca}], "--field-manager=x")
    kube.patch("configmap", "settings", {"data": {"a": "2"}}, "--field-manager=some-operator")
    kube.patch("configmap", "settings", {"data": {"empty": "by hand"}})
    assert set(outcomes(apply(*objects)).values()) == {"updated"}
    assert at(kube.get(*kind_and_name(objects[0])), WEBHOOK_CA) == ca
    assert kube.get("configmap", "settings")["data"] == {"a": "1", "empty": ""}


def test_only_hand_tools_lose_their_additions(apply, kube):
    by_hand = ["kubectl", "kubectl-patch", "k9s", "dashboard", "Mozilla", "OpenAPI-Generator"]
    programs = ["kubectlish", "dashboard-operator", "manager", "node-fetch"]
    apply(config_map())
    for manager in by_hand + programs:
        kube.patch("configmap", "settings", {"data": {manager: "x"}}, f"--field-manager={manager}")
    apply(config_map())
    assert kube.get("configmap", "settings")["data"].keys() == {"a", *programs}


def test_keys_stay_on_objects_that_have_lost_their_managers(apply, kube, ca):
    dummy = hook(f"{kube.namespace}.example.com", caBundle="Cg==")
    apply(secret(a="ours", placeholder=""), dummy)
    forget = {"op": "add", "path": "/metadata/managedFields", "value": [{}]}
    kube.patch(
        "secret", "login", [{"op": "add", "path": "/stringData", "value": {"placeholder": "1", "b": "2"}}, forget]
    )
    kube.patch(*kind_and_name(dummy), [{"op": "add", "path": WEBHOOK_CA, "value": ca}, forget])
    dummy["metadata"]["labels"] = {"release": "2"}
    for changed in (True, False):
        assert succeeded(apply(secret(a="newer", placeholder=""), dummy))["changed"] == changed
        assert kube.secret("login") == {"a": "newer", "placeholder": "1", "b": "2"}
        assert at(kube.get(*kind_and_name(dummy)), WEBHOOK_CA) == ca


def test_a_placeholder_that_is_filled_by_an_apply_of_string_data_stays(apply, kube):
    apply(secret(key=""))
    kube("apply", "--server-side", "--field-manager=app", "--filename=-", input=json.dumps(secret(key="generated")))
    assert not succeeded(apply(secret(key="")))["changed"]
    succeeded(apply(secret(key="", more="ours")))
    assert kube.secret("login") == {"key": "generated", "more": "ours"}


def test_an_empty_list_that_denies_is_no_placeholder(apply, kube):
    role = manifest("Role", "nothing", "rbac.authorization.k8s.io/v1", rules=[])
    apply(role)
    everything = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]
    kube.patch("role", "nothing", {"rules": everything}, "--field-manager=some-operator")
    succeeded(apply(role))
    assert not kube.get("role", "nothing")["rules"]


def test_an_aggregated_role_keeps_the_rules_that_it_was_given(apply, kube, no_writes):
    rbac, label = "rbac.authorization.k8s.io/v1", {kube.namespace: "yes"}
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    aggregation = {"clusterRoleSelectors": [{"matchLabels": label}]}
    objects = (
        manifest("ClusterRole", f"{kube.namespace}-part", rbac, label, rules=rules),
        manifest("ClusterRole", kube.namespace, rbac, aggregationRule=aggregation, rules=[]),
    )
    succeeded(apply(*objects))
    wait_for("the rules", lambda: kube.get("clusterrole", kube.namespace)["rules"] == rules)
    with no_writes():
        assert not succeeded(apply(*objects))["changed"]


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_dropping_replicas_hands_the_count_over(apply, kube, kind):
    apply(workload(kind, "web", replicas=5))
    assert not succeeded(apply(workload(kind, "web")))["changed"]
    succeeded(apply(workload(kind, "web", {"image": "localhost/web:2"})))
    assert kube.get(kind, "web")["spec"]["replicas"] == 5
    kube("scale", kind, "web", "--replicas=6")
    succeeded(apply(workload(kind, "web", {"image": "localhost/web:3"})))
    assert kube.get(kind, "web")["spec"]["replicas"] == 6
    succeeded(apply(workload(kind, "web", replicas=2)))
    assert kube.get(kind, "web")["spec"]["replicas"] == 2


def test_admission_that_acts_only_at_creation_is_no_change(apply, kube, no_writes):
    def objects(image):
        data = claim()
        data["spec"]["storageClassName"] = "asked-for"
        return job(image=image, ttlSecondsAfterFinished=0), workload("Deployment", "web", {"image": image}), data

    with mirroring(kube, "deployments", "persistentvolumeclaims"):
        succeeded(apply(*objects("app:1")))
        assert main_container(kube.get("deployment", "web"))["image"] == f"{MIRROR}app:1"
        with no_writes():
            assert not succeeded(apply(*objects("app:1")))["changed"]
        labelled = objects("app:1")
        labelled[1]["metadata"]["labels"] = {"team": "blue"}
        assert outcomes(apply(*labelled))["Deployment/web"] == "updated"
        assert not succeeded(apply(*labelled))["changed"]
        assert kube.get("deployment", "web")["metadata"]["generation"] == 1
        expected = {"Job/migrate": "updated", "Deployment/web": "updated", "PersistentVolumeClaim/data": "unchanged"}
        assert outcomes(apply(*objects("app:2"))) == expected
        assert main_container(kube.get("job", "migrate"))["image"] == f"{MIRROR}app:2"
        with no_writes():
            assert not succeeded(apply(*objects("app:2")))["changed"]
