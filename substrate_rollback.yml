---
- name: Roll back
  ansible.builtin.import_playbook: playbooks/substrate_rollback.yml
