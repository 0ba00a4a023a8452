---
- name: Back up
  ansible.builtin.import_playbook: playbooks/backup.yml
