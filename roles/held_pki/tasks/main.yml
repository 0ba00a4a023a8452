---
- name: Converge an Instance's held CA, leaves and trust bundles  # noqa: var-naming[no-role-prefix]
  agentinfra.kube.jr2_converge:
    step: held_pki
    run: "{{ jr2_result.run | default({}) }}"
  register: jr2_result
