---
- name: Converge jr2's operator  # noqa: var-naming[no-role-prefix]
  agentinfra.kube.jr2_converge:
    step: operator
    run: "{{ jr2_result.run | default({}) }}"
  register: jr2_result
