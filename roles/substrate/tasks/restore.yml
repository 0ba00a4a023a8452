---
- name: Restore Substrate
  agentinfra.kube.substrate_restore:
  register: substrate_restore_result
