---
- name: Converge an Instance's Orchestrator  # noqa: var-naming[no-role-prefix]
  agentinfra.kube.jr2_converge:
    step: orchestrator
    run: "{{ jr2_result.run | default({}) }}"
  register: jr2_result
