---
- name: Write the backup
  agentinfra.kube.backup:
  register: agentinfra_backup_result  # noqa: var-naming[no-role-prefix]
