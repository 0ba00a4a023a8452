---
- name: Converge jr2's two PriorityClasses  # noqa: var-naming[no-role-prefix]
  agentinfra.kube.jr2_converge:
    step: priority_classes
    run: "{{ jr2_result.run | default({}) }}"
  register: jr2_result
