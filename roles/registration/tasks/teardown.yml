---
- name: Remove the registered records
  agentinfra.kube.registration_teardown:
  register: registration_teardown_result
