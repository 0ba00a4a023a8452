---
- name: Read the state of the jr2 Instance
  agentinfra.kube.jr2_status_info:
  register: jr2_status
