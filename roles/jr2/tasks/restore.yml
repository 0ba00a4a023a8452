---
- name: Restore jr2
  agentinfra.kube.jr2_restore:
  register: jr2_restore_result
