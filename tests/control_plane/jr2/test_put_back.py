"""What a refused publish puts back. No pod runs here, so the Orchestrator's answers and the rollouts are stand-ins."""

import json

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.archive import write_assembly
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.tree import scan
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.live.orchestrator import Orchestrator
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.steps import rollout

from tests.harness.jr2.instance import ALL_PARTS, CHAT_TOKEN, CONVERSATIONS, HARNESS, MODEL_KEY, changes, with_secret
from tests.harness.kube import manifest
from tests.harness.operations import failure, succeeded

EFFECTOR = "jr2-instance-effector"
MOVED = [{**ALL_PARTS["jr2_effects"][0], "url": "https://new.example.com/post", "timeoutMs": 5000}]


@pytest.fixture
def release(instance, tmp_path, monkeypatch):
    """Converges with a new Assembly, which is refused. With `layers`, each runs alone."""

    def answer(_self, method, *_):
        current = {"hash": "0" * 12, "kitVersion": "0.5.1", "workflows": ["old"]}
        return (200, {"current": current}) if method == "GET" else (422, {"report": ["the Chart is broken"]})

    def converge(*layers, **overrides):
        asked = {"jr2_assembly": archive, "agentinfra_wait": True, "jr2_provider_preflight": False}
        for layer in layers:
            succeeded(instance.step(layer, **asked, **overrides))
        result = instance.step("assembly", **asked, **overrides) if layers else instance.converge(**asked, **overrides)
        assert "the Chart is broken" in failure(result)
        assert MODEL_KEY not in json.dumps(result) and CHAT_TOKEN not in json.dumps(result)
        return result["msg"]

    monkeypatch.setattr(Orchestrator, "call", answer)
    monkeypatch.setattr(rollout, "_await_rollout", lambda *_, **__: None)
    (folder := tmp_path / "tree").mkdir()
    (folder / "package.json").write_text("{}")
    archive = write_assembly(list(scan(folder, lambda *_: False)), tmp_path / "assembly.tar").archive
    return converge


def stored(instance):
    bodies = instance.kube.get("secret,configmap,service,networkpolicy", "--selector=jr2.dev/instance")["items"]
    return {f"{body['kind']}/{body['metadata']['name']}": body.get("data") for body in bodies} | instance.templates()


def test_the_old_workflows_get_back_what_they_had_and_lose_what_was_added(instance, release):
    instance.variables.update(
        jr2_menu_models=[], jr2_sandbox_images={"default": {"ref": "example.com/a:1", "user": ""}}
    )
    noted = {"metadata": {"annotations": {"team": "a"}}}
    targets = ({"kind": kind, "namespace": instance.kube.namespace} for kind in ("Secret", "ConfigMap", "Deployment"))
    instance.variables["jr2_patches"] = [{"target": target, "patch": noted} for target in targets]
    succeeded(instance.converge())
    before = stored(instance)
    message = release(
        jr2_effects=MOVED,
        jr2_menu_models=["anthropic/claude-sonnet-4-5"],
        jr2_workspaces=[{"workflow": "renamed", "models": ["anthropic/claude-sonnet-4-5"]}],
        jr2_sandbox_images={},
    )
    assert f"Secret {instance.kube.namespace}/{EFFECTOR}" in message.partition("Put back")[2]
    assert stored(instance) == before
    # The claim of the Harness that was added is kept, until the old variables ask for it to go.
    assert changes(instance.converge()) == {f"PersistentVolumeClaim/{CONVERSATIONS}": "deleted"}


def test_new_values_and_a_new_ca_stay(instance, kube, release):
    succeeded(instance.converge())
    before, keys = instance.templates(), instance.keys()
    secrets = [*with_secret("CHAT_TOKEN", "the-new-token"), {"name": "OPENAI_API_KEY", "value": "an-openai-key"}]
    secrets[0] = {"name": "ANTHROPIC_API_KEY", "value": "the-new-key"}
    models = {"jr2_menu_models": ["openai/gpt"], "jr2_workspaces": []}
    release(jr2_effects=MOVED, jr2_secrets=secrets, jr2_held_ca_rotation="2027", **models)

    effector, after = kube.secret(EFFECTOR), instance.keys()
    assert (effector["secret.CHAT_TOKEN"], "chat.example.com" in effector["effector.json"]) == ("the-new-token", True)
    assert kube.secret("jr2-held-secrets-instance") == {"ANTHROPIC_API_KEY": "the-new-key"}
    assert after["jr2-held-ca"] != keys["jr2-held-ca"]
    assert after["jr2-held-tls"].keys() == keys["jr2-held-tls"].keys()
    assert not set(after["jr2-held-tls"].values()) & set(keys["jr2-held-tls"].values())
    for name in (HARNESS, EFFECTOR):
        now = instance.templates()[name]
        assert (now["spec"], now["metadata"] != before[name]["metadata"]) == (before[name]["spec"], True)


def test_a_new_signing_key_stays_in_the_pods_that_go_back(instance, release):
    succeeded(instance.converge())
    before, key = instance.templates()[HARNESS], instance.kube.secret(EFFECTOR)["key"]
    release(jr2_effects=MOVED, jr2_menu_models=["anthropic/other"], jr2_signing_key_rotation="1")
    after = instance.templates()[HARNESS], instance.kube.secret(EFFECTOR)
    assert (after[0]["spec"] != before["spec"], after[1]["key"] != key) == (True, True)
    assert succeeded(instance.converge(jr2_signing_key_rotation="1"))["losses"] == []
    assert (instance.templates()[HARNESS]["spec"], instance.kube.secret(EFFECTOR)) == (after[0]["spec"], after[1])


def test_after_layers_that_ran_alone_a_value_that_moved_to_a_users_secret_does_not_come_back(instance, kube, release):
    succeeded(instance.converge())
    kube.create(manifest("Secret", "mine", stringData={"chat": "the-new-token"}))
    reference = {"name": "CHAT_TOKEN", "valueFrom": {"secretKeyRef": {"name": "mine", "key": "chat"}}}
    release("orchestrator", "effector", jr2_effects=MOVED, jr2_secrets=[ALL_PARTS["jr2_secrets"][0], reference])
    effector = kube.secret(EFFECTOR)
    assert (effector["secret.CHAT_TOKEN"], "chat.example.com" in effector["effector.json"]) == ("the-new-token", True)


def test_a_variable_that_became_a_held_secret_is_not_given_back_to_the_agents(instance, kube, release):
    variables = [{"name": "FORGE_TOKEN", "value": "the-old-value"}, {"name": "LOG_LEVEL", "value": "debug"}]
    succeeded(instance.converge(jr2_harness={"env": variables}))
    held = {"name": "FORGE_TOKEN", "value": "the-held-value", "hosts": ["forge.example.com"]}
    workspaces = [{**ALL_PARTS["jr2_workspaces"][0], "secrets": ["FORGE_TOKEN"]}]
    release(jr2_harness={}, jr2_secrets=[*ALL_PARTS["jr2_secrets"], held], jr2_workspaces=workspaces)
    assert kube.secret("jr2-harness-env") == {"LOG_LEVEL": "debug"}


def test_what_cannot_be_put_back_is_named_and_the_next_run_does_it(instance, kube, release, proxy):
    succeeded(instance.converge())
    before, writes = stored(instance), []

    def refuse_the_second_write(request):
        if request.writes and f"/secrets/{EFFECTOR}" in request.path:
            writes.append(request)
            return (403, "not now") if len(writes) > 1 else None
        return None

    proxy.fault = refuse_the_second_write
    message = release(jr2_effects=MOVED, agentinfra_kubeconfig=proxy.kubeconfig)
    assert f"Secret/{EFFECTOR}" in message.partition("These no longer fit")[2]
    assert "new.example.com" in kube.secret(EFFECTOR)["effector.json"]
    assert "Put back" in release(jr2_effects=MOVED)
    assert stored(instance) == before
