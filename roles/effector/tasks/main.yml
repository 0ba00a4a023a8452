---
- name: Converge an Instance's Effector  # noqa: var-naming[no-role-prefix]
  agentinfra.kube.jr2_converge:
    step: effector
    run: "{{ jr2_result.run | default({}) }}"
  register: jr2_result
