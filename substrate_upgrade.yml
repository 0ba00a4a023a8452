---
- name: Upgrade
  ansible.builtin.import_playbook: playbooks/substrate_upgrade.yml
