"""A run keeps the bytecode of the code that the actions share, which Ansible's own finder would not."""

from tests.harness.playbooks import Ansible


def test_the_first_modules_that_an_action_imports_are_compiled_once(tmp_path):
    kept = tmp_path / "bytecode"
    Ansible(tmp_path).run([{"agentinfra.kube.fail_on_change": None}], check=False, env={"PYTHONPYCACHEPREFIX": kept})
    compiled = {f"{file.parent.name}/{file.name.partition('.')[0]}" for file in kept.rglob("*.pyc")}
    assert {"_core/task", "_core/variables", "plugin_utils/_role_action"} <= compiled
