---
- name: Run the rollback
  ansible.builtin.import_tasks: move.yml
  vars:
    __substrate_direction: rollback
