"""The text of the role jr2's `layers.yml`, from the table of layers. Tags must be static, so it cannot be a loop."""

from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.steps.layers import ROLE_LAYERS

from tests.harness.playbooks import ROOT

PATH = ROOT / "roles/jr2/tasks/layers.yml"
_HEADER = """---
# Written by `make docs` from plugins/module_utils/_jr2/steps/layers.py. Do not edit it.
# Selected by its tag alone, a layer has no run, and plans and prunes for itself.
"""
_LAYER = """- name: Include {name}
  ansible.builtin.include_role:
    name: agentinfra.kube.{name}
    rolespec_validate: false
    apply: {{tags: [{name}]}}
  when: jr2_result.run is not defined or '{name}' in jr2_result.run.pending
  tags: [{name}]

"""
_FINISH = """- name: Prune and unlock
  agentinfra.kube.jr2_converge:
    step: finish
    run: "{{ jr2_result.run | default({}) }}"
  register: jr2_result
"""


def text() -> str:
    return _HEADER + "".join(_LAYER.format(name=name) for name in ROLE_LAYERS) + _FINISH
