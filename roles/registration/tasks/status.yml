---
- name: Read the state of the registered records
  agentinfra.kube.registration_status_info:
  register: registration_status
