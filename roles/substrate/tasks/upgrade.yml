---
- name: Run the upgrade
  ansible.builtin.import_tasks: move.yml
  vars:
    __substrate_direction: upgrade
