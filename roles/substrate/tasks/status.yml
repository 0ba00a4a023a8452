---
- name: Read the state of Substrate
  agentinfra.kube.substrate_status_info:
  register: substrate_status
