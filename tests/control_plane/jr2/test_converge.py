"""Changing an Instance: what rolls, what is repaired and what goes."""

import json

import pytest

from tests.harness.cluster.pki import Authority
from tests.harness.jr2.instance import ALL_PARTS, EVERYTHING, NO_PARTS, Instance, changes, with_secret
from tests.harness.jr2.upstream_installs import install_0_3_0
from tests.harness.kube import Kube, manifest
from tests.harness.operations import call, failure, succeeded

HARNESS, EFFECTOR = "jr2-instance-harness", "jr2-instance-effector"


def test_a_change_rolls_only_the_workloads_that_read_it(instance, kube):
    instance.converge()
    assert instance.rolled_by(jr2_secrets=with_secret("CHAT_TOKEN", "another-token")) == {EFFECTOR}
    instance.variables["jr2_secrets"][0] = {"name": "ANTHROPIC_API_KEY", "value": "another-key"}
    assert instance.rolled_by() == {HARNESS}
    assert instance.rolled_by(jr2_harness={"env": [{"name": "LOG_LEVEL", "value": "debug"}]}) == {HARNESS}
    assert instance.rolled_by(jr2_ca_bundle=Authority("one").cert_pem) == {HARNESS, EFFECTOR}
    assert HARNESS in instance.rolled_by(jr2_ca_bundle=Authority("two").cert_pem)
    kube.patch("secret", "jr2-instance", {"stringData": {"JR2_PUBLISH_TOKEN": "c" * 48}})
    assert instance.rolled_by() == {"jr2-orchestrator"}


def test_a_referenced_value_rolls_its_reader(instance, kube):
    kube.make_namespace().create(manifest("Secret", "keys", stringData={"model": "first"}))
    instance.variables["jr2_secrets"][0] = {
        "name": "ANTHROPIC_API_KEY",
        "valueFrom": {"secretKeyRef": {"name": "keys", "key": "model"}},
    }
    instance.converge()
    kube.patch("secret", "keys", {"stringData": {"model": "second"}})
    assert instance.rolled_by() == {HARNESS}


def test_drift_is_repaired_and_run_time_objects_are_left_alone(instance, kube, no_writes):
    instance.converge()
    before, keys = instance.templates(), instance.keys()
    labels = {"jr2.dev/instance": kube.namespace, "jr2.dev/sandbox": "ws-1"}
    kube.create(manifest("Secret", "ws-1-token", labels=labels), manifest("ConfigMap", "ws-1-custodian", labels=labels))
    kube("set", "env", "deployment/jr2-orchestrator", "STRAY=1")
    kube("set", "image", f"statefulset/{HARNESS}", "harness=edited")
    kube.patch("configmap", "jr2-held", {"data": {"stray": "x"}})
    kube.patch("secret", "jr2-instance", {"stringData": {"STRAY": "x"}})
    kube("delete", "service", EFFECTOR)
    repaired = {
        **dict.fromkeys(("Deployment/jr2-orchestrator", f"StatefulSet/{HARNESS}"), "updated"),
        **dict.fromkeys(("ConfigMap/jr2-held", "Secret/jr2-instance"), "updated"),
        f"Service/{EFFECTOR}": "created",
    }
    with no_writes():
        assert changes(instance.converge(check_mode=True)) == repaired
    assert changes(instance.converge()) == repaired
    assert (instance.templates(), instance.keys()) == (before, keys)
    assert {"ws-1-token", "ws-1-custodian"} <= kube.names("secret,configmap")
    with no_writes():
        assert not instance.converge()["any_changed"]


def test_parts_go_only_for_an_explicit_empty_list(instance, kube, no_writes):
    instance.variables["jr2_git_credentials"] = [{"match": "*", "tokenValue": "clone-token"}]
    instance.converge()
    with no_writes():
        message = failure(instance.converge(**dict.fromkeys(NO_PARTS)))
        for name in NO_PARTS:
            assert f"{name}: is unset" in message
        assert "jr2_secrets: is unset" in failure(instance.converge(jr2_secrets=None, jr2_effects=[]))
        assert "jr2_git_credentials: is unset" in failure(instance.converge(jr2_git_credentials=None))
        assert "would be erased" in failure(instance.converge(jr2_git_credentials=[{"match": "*", "token": "NOT_SET"}]))
        planned = changes(instance.converge(check_mode=True, **NO_PARTS))
    assert changes(instance.converge(**NO_PARTS)) == planned
    bare = Instance(instance.cluster, Kube(instance.cluster, f"{kube.namespace}-bare"))
    bare.converge(**NO_PARTS)
    kept = {"jr2-held-ca", "jr2-ca"}
    deleting = {f"conversations-{HARNESS}-0"}
    assert kube.names(EVERYTHING) - deleting == bare.kube.names(EVERYTHING) | kept
    with no_writes():
        assert not succeeded(instance.converge(**NO_PARTS))["any_changed"]


def test_the_first_write_waits_for_every_layers_objections(instance, kube, no_writes):
    kube.make_namespace().create(
        manifest("Secret", EFFECTOR), manifest("ConfigMap", "jr2-held", labels={"jr2.dev/instance": "other"})
    )
    with no_writes():
        message = failure(instance.converge())
    assert f"{EFFECTOR}: exists, and nobody has claimed it. Set agentinfra_adopt" in message
    assert "jr2-held: belongs to the jr2 Instance other" in message
    kube("delete", "configmap", "jr2-held")
    assert changes(instance.converge(agentinfra_adopt=True))[f"Secret/{EFFECTOR}"] == "updated"
    with no_writes():
        assert f"belongs to the jr2 Instance {kube.namespace}" in failure(
            instance.converge(jr2_name="other", jr2_namespace=kube.namespace)
        )


def test_what_the_server_would_refuse_on_a_first_install_is_refused_before_the_keys_are_made(instance, no_writes):
    with no_writes():
        for check_mode in (True, False):
            bad = {"tolerations": [{"key": "gpu", "operator": "Exists", "value": "yes"}]}
            assert "tolerations[0]" in failure(instance.converge(check_mode=check_mode, jr2_sandbox=bad))


def test_settings_for_real_clusters(instance, kube, no_writes):
    kube.make_namespace(team="blue")
    kube.patch("serviceaccount", "default", {"imagePullSecrets": [{"name": "theirs"}]})
    enforce = "pod-security.kubernetes.io/enforce"
    settings = {
        "jr2_storage_class": "fast",
        "jr2_storage_size": "5Gi",
        "jr2_image_pull_secrets": ["mirror"],
        "jr2_namespace_labels": {enforce: "baseline"},
    }
    warnings = succeeded(instance.converge(**settings))["warnings"]
    for words in ("will refuse the repo cache", "storage class fast", "/mirror, named by jr2_image_pull_secrets"):
        assert words in warnings
    claims = [kube.get("pvc", "jr2-state"), kube.get("statefulset", HARNESS)["spec"]["volumeClaimTemplates"][0]]
    assert {
        (each["spec"]["storageClassName"], each["spec"]["resources"]["requests"]["storage"]) for each in claims
    } == {("fast", "5Gi")}
    assert all(each["spec"]["imagePullSecrets"] == [{"name": "mirror"}] for each in instance.templates().values())
    assert kube.get("serviceaccount", "default")["imagePullSecrets"] == [{"name": "theirs"}, {"name": "mirror"}]
    with no_writes():
        assert not succeeded(instance.converge(**settings))["any_changed"]
        message = failure(instance.converge(**{**settings, "jr2_storage_size": "2Gi"}))
    assert "never shrunk" in message
    assert "cannot change this in place" in message

    assert "PersistentVolumeClaim/jr2-state" not in changes(instance.converge())
    assert kube.get("serviceaccount", "default")["imagePullSecrets"] == [{"name": "theirs"}]
    labels = kube.get("namespace", kube.namespace)["metadata"]["labels"]
    assert (labels["team"], enforce in labels) == ("blue", False)
    with no_writes():
        assert not succeeded(instance.converge())["any_changed"]


def test_an_old_cluster_is_refused_and_a_skip_warns(instance, no_writes):
    with no_writes():
        assert "Sandboxes need 1.35" in failure(instance.converge(agentinfra_skip_checks=[]))
        warnings = instance.converge(check_mode=True)["warnings"]
    for words in ("kubernetes_version is skipped", "no default storage class", "No node can take a Sandbox"):
        assert words in warnings


def test_a_check_of_pod_resources_that_gets_no_answer_only_warns(instance, proxy):
    def webhook_is_down(request):
        is_the_probe = request.method == "POST" and request.path.startswith("/api/v1/namespaces/default/pods?")
        return (500, "failed calling webhook", ("Retry-After", "600")) if is_the_probe else None

    proxy.fault = webhook_is_down
    result = succeeded(instance.converge(check_mode=True, agentinfra_kubeconfig=proxy.kubeconfig))
    assert "Could not check that the cluster keeps pod-level resources" in result["warnings"]


def test_a_first_install_does_not_need_answers_from_the_namespace_default(instance, proxy):
    tried = []

    def webhook_is_down(request):
        if request.method != "POST" or "/namespaces/default/" not in request.path:
            return None
        tried.append(request.path)
        return (500, "failed calling webhook", ("Retry-After", "600"))

    proxy.fault = webhook_is_down
    planned = changes(instance.converge(check_mode=True, agentinfra_kubeconfig=proxy.kubeconfig))
    assert planned["Deployment/jr2-orchestrator"] == "created"
    # The pod is the cluster check's. Which others are tried before the first failure is known is a race.
    assert any("/pods?" not in path for path in tried)


def test_a_cluster_that_drops_pod_resources_is_refused(instance, proxy, no_writes):
    def without_resources(request):
        if request.path.startswith("/api/v1/namespaces/default/pods?") and request.method == "POST":
            pod = json.loads(request.body)
            del pod["spec"]["resources"]
            request.body = json.dumps(pod).encode()
            request.headers["Content-Length"] = len(request.body)

    proxy.fault = without_resources
    with no_writes():
        assert "PodLevelResources" in failure(instance.converge(agentinfra_kubeconfig=proxy.kubeconfig))


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        (
            {
                "jr2_secrets": [
                    {"name": "ANTHROPIC_API_KEY", "valueFrom": {"secretKeyRef": {"name": "gone", "key": "k"}}}
                ]
            },
            "gone, which does not exist",
        ),
        (
            {
                "jr2_secrets": [
                    {"name": "ANTHROPIC_API_KEY", "valueFrom": {"secretKeyRef": {"name": "mine", "key": "k"}}}
                ]
            },
            "has no such key",
        ),
        ({"jr2_harness": {"envFrom": [{"secretRef": {"name": "gone"}}]}}, "gone does not exist"),
        (
            {"jr2_harness": {"envFrom": [{"prefix": "OPENAI_", "secretRef": {"name": "mine"}}]}},
            "the model key OPENAI_API_KEY",
        ),
        (
            {
                "jr2_secrets": [
                    {"name": "CHAT_TOKEN", "valueFrom": {"secretKeyRef": {"name": "mine", "key": "API_KEY"}}}
                ],
                "jr2_effects": ALL_PARTS["jr2_effects"],
            },
            "CHAT_TOKEN is shorter than 8",
        ),
    ],
)
def test_rules_about_the_users_secrets_stop_the_run_before_any_write(instance, kube, no_writes, variables, words):
    kube.make_namespace().create(manifest("Secret", "mine", stringData={"API_KEY": "1234567\r\n"}))
    with no_writes():
        assert words in failure(instance.converge(**{"jr2_effects": [], **variables}))


def test_a_missing_deploy_key_is_made_once_and_its_public_half_is_shown(instance, kube, no_writes):
    instance.variables["jr2_git_credentials"] = [
        {"match": "*", "sshKey": "deploy"},
        {"match": "unused/", "sshKey": "no"},
    ]
    instance.variables["jr2_workspaces"][0]["repos"] = ["git@git.example.com:acme/app.git"]
    with no_writes():
        assert instance.converge(check_mode=True)["deploy_keys"] == {}
    result, stored = instance.converge(), kube.secret("deploy")
    assert result["deploy_keys"] == {"deploy": stored["identity.pub"].strip()}
    assert stored["identity.pub"].strip() in result["notes"]
    assert stored["identity"].splitlines()[1] not in str(result)
    with no_writes():
        assert not instance.converge()["any_changed"]
    instance.teardown(agentinfra_purge=False)
    assert kube.secret("deploy") == stored


def test_sandboxes_on_an_old_image_draw_a_warning(instance, kube):
    instance.converge()
    images = {"ws-old": "ghcr.io/snapwich/jr2-harness:0.3.0", "ws-new": "ghcr.io/snapwich/jr2-harness:0.5.1"}
    kube.create(
        *(manifest("Sandbox", name, "core.jr2.dev/v1alpha1", spec={"image": image}) for name, image in images.items())
    )
    for name in images:
        instance.start_sandbox(name)
    warnings = instance.converge()["warnings"]
    assert ("ws-old" in warnings, "ws-new" in warnings) == (True, False)


def test_a_forgotten_flag_or_provider_removes_nothing(instance, kube, no_writes):
    provider = {"id": "own", "api": "openai-completions", "baseUrl": "https://llm.example.com", "apiKey": "a-key"}
    workspaces = [{"workflow": "task", "models": ["own/coder"]}]
    instance.variables.update(
        jr2_menu_models=[], jr2_instance_harness=True, jr2_workspaces=workspaces, jr2_harness={"provider": provider}
    )
    succeeded(instance.converge())
    with no_writes():
        assert "jr2_instance_harness: is unset" in failure(instance.converge(jr2_instance_harness=None))
        assert "jr2_harness: is unset" in failure(instance.converge(jr2_harness=None))
    removed = changes(instance.converge(jr2_instance_harness=False, jr2_harness={}))
    assert removed[f"StatefulSet/{HARNESS}"] == removed["Secret/jr2-held-tls"] == "deleted"


def test_a_layer_alone_does_not_prune_what_another_layers_workload_mounts(instance, kube):
    instance.converge()
    keyless = {"jr2_secrets": [], "jr2_effects": []}
    assert changes(instance.step("held_pki", **keyless)) == {"Secret/jr2-held-tls": "kept"}
    assert changes(instance.converge(**keyless))["Secret/jr2-held-tls"] == "deleted"


def test_the_variables_cluster_wins_over_module_defaults(instance, proxy):
    options = {
        "variables": {**instance.variables, "agentinfra_kubeconfig": str(instance.cluster.kubeconfig)},
        "host": proxy.server,
    }
    assert call("jr2_status_info", **options)["server"] == instance.cluster.server
    assert proxy.requests == []


def test_an_old_instances_credentials_outlast_forgotten_variables_and_a_failed_preflight(instance, kube, no_writes):
    install_0_3_0(kube)
    kube.patch(
        "configmap", "jr2-held", {"data": {"held.json": json.dumps({"secrets": [{"name": "ANTHROPIC_API_KEY"}]})}}
    )
    instance.variables.update(jr2_name="menu-agents", jr2_namespace=kube.namespace, jr2_effects=[])
    with no_writes():
        message = failure(instance.converge(jr2_secrets=None))
    assert "jr2_secrets: is unset" in message
    assert "jr2_git_credentials: is unset" in message
    assert "preflight failed" in failure(
        instance.converge(jr2_git_credentials=[], agentinfra_wait=True, agentinfra_timeout=1)
    )
    assert "GIT_TOKEN" in kube.secret("jr2-instance")
    succeeded(instance.converge(jr2_git_credentials=[]))
    assert "GIT_TOKEN" not in kube.secret("jr2-instance")
