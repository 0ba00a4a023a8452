---
- name: Converge the registered records
  agentinfra.kube.registration_converge:
  register: registration_result
