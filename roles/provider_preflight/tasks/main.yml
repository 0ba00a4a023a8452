---
- name: Converge a check of an Instance's model keys from inside the cluster  # noqa: var-naming[no-role-prefix]
  agentinfra.kube.jr2_converge:
    step: provider_preflight
    run: "{{ jr2_result.run | default({}) }}"
  register: jr2_result
