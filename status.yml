---
- name: Report
  ansible.builtin.import_playbook: playbooks/status.yml
