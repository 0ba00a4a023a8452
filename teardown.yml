---
- name: Tear down
  ansible.builtin.import_playbook: playbooks/teardown.yml
