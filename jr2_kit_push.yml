---
- name: Mirror jr2's images
  ansible.builtin.import_playbook: playbooks/jr2_kit_push.yml
