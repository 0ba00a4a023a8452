---
- name: Converge an Instance's Harness and its Custodian  # noqa: var-naming[no-role-prefix]
  agentinfra.kube.jr2_converge:
    step: instance_harness
    run: "{{ jr2_result.run | default({}) }}"
  register: jr2_result
