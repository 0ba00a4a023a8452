---
# Written by `make docs` from plugins/module_utils/_jr2/steps/layers.py. Do not edit it.
# Selected by its tag alone, a layer has no run, and plans and prunes for itself.
- name: Include priority_classes
  ansible.builtin.include_role:
    name: agentinfra.kube.priority_classes
    rolespec_validate: false
    apply: {tags: [priority_classes]}
  when: jr2_result.run is not defined or 'priority_classes' in jr2_result.run.pending
  tags: [priority_classes]

- name: Include provider_preflight
  ansible.builtin.include_role:
    name: agentinfra.kube.provider_preflight
    rolespec_validate: false
    apply: {tags: [provider_preflight]}
  when: jr2_result.run is not defined or 'provider_preflight' in jr2_result.run.pending
  tags: [provider_preflight]

- name: Include operator
  ansible.builtin.include_role:
    name: agentinfra.kube.operator
    rolespec_validate: false
    apply: {tags: [operator]}
  when: jr2_result.run is not defined or 'operator' in jr2_result.run.pending
  tags: [operator]

- name: Include held_pki
  ansible.builtin.include_role:
    name: agentinfra.kube.held_pki
    rolespec_validate: false
    apply: {tags: [held_pki]}
  when: jr2_result.run is not defined or 'held_pki' in jr2_result.run.pending
  tags: [held_pki]

- name: Include orchestrator
  ansible.builtin.include_role:
    name: agentinfra.kube.orchestrator
    rolespec_validate: false
    apply: {tags: [orchestrator]}
  when: jr2_result.run is not defined or 'orchestrator' in jr2_result.run.pending
  tags: [orchestrator]

- name: Include instance_harness
  ansible.builtin.include_role:
    name: agentinfra.kube.instance_harness
    rolespec_validate: false
    apply: {tags: [instance_harness]}
  when: jr2_result.run is not defined or 'instance_harness' in jr2_result.run.pending
  tags: [instance_harness]

- name: Include effector
  ansible.builtin.include_role:
    name: agentinfra.kube.effector
    rolespec_validate: false
    apply: {tags: [effector]}
  when: jr2_result.run is not defined or 'effector' in jr2_result.run.pending
  tags: [effector]

- name: Include assembly
  ansible.builtin.include_role:
    name: agentinfra.kube.assembly
    rolespec_validate: false
    apply: {tags: [assembly]}
  when: jr2_result.run is not defined or 'assembly' in jr2_result.run.pending
  tags: [assembly]

- name: Prune and unlock
  agentinfra.kube.jr2_converge:
    step: finish
    run: "{{ jr2_result.run | default({}) }}"
  register: jr2_result
