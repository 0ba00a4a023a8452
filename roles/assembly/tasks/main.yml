---
- name: Converge an Instance's Assembly  # noqa: var-naming[no-role-prefix]
  agentinfra.kube.jr2_converge:
    step: assembly
    run: "{{ jr2_result.run | default({}) }}"
  register: jr2_result
