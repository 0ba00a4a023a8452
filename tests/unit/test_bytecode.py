"""A run keeps the bytecode of the code that the actions share, which Ansible's own finder would not."""

import sys
from types import SimpleNamespace

from ansible_collections.agentinfra.kube.plugins.plugin_utils import _bytecode

from tests.harness.playbooks import Ansible


def test_the_first_modules_that_an_action_imports_leave_their_bytecode(tmp_path):
    kept = tmp_path / "bytecode"
    Ansible(tmp_path).run([{"agentinfra.kube.fail_on_change": None}], env={"PYTHONPYCACHEPREFIX": kept})
    compiled = {f"{file.parent.name}/{file.name.partition('.')[0]}" for file in kept.rglob("*.pyc")}
    assert {"_core/task", "_core/variables", "plugin_utils/_role_action"} <= compiled


def test_a_finder_that_is_ahead_of_ansibles_stays_first(monkeypatch):
    first, ansibles = object(), object()
    with monkeypatch.context() as patch:
        patch.setattr(_bytecode, "AnsibleCollectionConfig", SimpleNamespace(collection_finder=ansibles))
        patch.setattr(sys, "meta_path", finders := [first, ansibles])
        _bytecode.keep_bytecode()
    assert (finders[0], len(finders), finders[-1]) == (first, 3, ansibles)
