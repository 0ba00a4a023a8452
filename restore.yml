---
- name: Restore
  ansible.builtin.import_playbook: playbooks/restore.yml
