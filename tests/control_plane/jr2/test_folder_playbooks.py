"""The playbooks that start from an Instance folder or a registry, where no pod is needed."""

import pytest

from tests.harness.doubles.orchestrator_package import make_instance
from tests.harness.jr2.instance import NO_PARTS
from tests.harness.programs.node import node_environment
from tests.harness.programs.registry import running_registry, skopeo_environment


@pytest.fixture
def from_folder(instance, tmp_path):
    variables = {key: value for key, value in instance.variables.items() if key not in NO_PARTS}
    return {**variables, "jr2_instance_path": make_instance(tmp_path / "instance")}


def test_variables_that_disagree_with_the_folder_are_refused(from_folder, instance, ansible, tmp_path, no_writes):
    env = node_environment(tmp_path)
    wrong = {"jr2_menu_models": ["openai/gpt-5"], "jr2_workspaces": [], "jr2_sandbox": {"nodeSelector": {"pool": "a"}}}
    with no_writes():
        message = ansible.fail("site.yml", {**from_folder, **wrong, "jr2_secrets": []}, env=env)
        agreeing = {**from_folder, "jr2_effects": instance.variables["jr2_effects"]}
        played = ansible.run("site.yml", agreeing, "--check", env=env)
    assert "jr2_menu_models: disagrees with the Workflows" in message
    assert "jr2_sandbox.nodeSelector: disagrees" in message
    assert 'The variables give {"pool":"a"}, and the config gives nothing' in message
    assert "CHAT_TOKEN is not in jr2_secrets" in message
    assert "jr2_workspaces" not in message
    assert {"StatefulSet/jr2-instance-harness", "Deployment/jr2-instance-effector"} <= played.outcomes("created")
    assert played.last["skipped_steps"] in (["provider_preflight", "assembly"], ["assembly", "provider_preflight"])


def test_when_the_walk_is_unavailable_the_variables_stand_in(from_folder, instance, ansible, tmp_path):
    env = node_environment(tmp_path)
    (from_folder["jr2_instance_path"] / "node_modules/@jr2/orchestrator/src/internal.ts").write_text("export {};\n")
    assert "set jr2_workspaces, jr2_menu_models and jr2_effects" in ansible.fail("site.yml", from_folder, env=env)
    assert "used unchecked" in ansible.run("site.yml", {**instance.variables, **from_folder}, "--check", env=env).text


def test_a_pack_is_written_once_and_never_into_the_folder(from_folder, ansible, tmp_path):
    env = node_environment(tmp_path)
    variables = {**from_folder, "jr2_pack_path": tmp_path / "pack"}
    assert ansible.run("jr2_pack.yml", variables, "--check", env=env).changed == 1
    assert not (tmp_path / "pack").exists()
    assert [ansible.run("jr2_pack.yml", variables, env=env).changed for _ in range(2)] == [1, 0]
    inside = {**variables, "jr2_pack_path": from_folder["jr2_instance_path"] / "pack"}
    assert "must lie outside" in ansible.fail("jr2_pack.yml", inside, env=env)


def test_kit_push_mirrors_the_four_images(ansible, tmp_path):
    names = ("jr2-harness", "jr2-orchestrator", "jr2-operator")
    with running_registry(tmp_path / "source") as source, running_registry(tmp_path / "target") as target:
        digests = {(name, "0.5.1"): source.push_image(f"up/{name}", "0.5.1", name) for name in names}
        envoy = digests["envoy", "1"] = source.push_image("up/envoy", "1")
        variables = {
            "jr2_kit_source_registry": f"{source.address}/up",
            "jr2_custodian_image": f"{source.address}/up/envoy:1@{envoy}",
            "jr2_kit_registry": f"{target.address}/mirror/",
            "jr2_kit_push_insecure_registries": [source.address, target.address],
        }
        runs = [ansible.run("jr2_kit_push.yml", variables, env=skopeo_environment(tmp_path)) for _ in range(2)]
        assert {(name, tag): target.digest(f"mirror/{name}", tag) for name, tag in digests} == digests
    assert [run.changed for run in runs] == [1, 0]
    assert runs[1].last["images"]["custodian"] == f"{target.address}/mirror/envoy:1@{envoy}"
