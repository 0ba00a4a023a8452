---
- name: Pack an Instance folder
  ansible.builtin.import_playbook: playbooks/jr2_pack.yml
