---
- name: Converge
  ansible.builtin.import_playbook: playbooks/site.yml
