---
- name: Run the upgrade
  ansible.builtin.import_tasks: move.yml
  vars:
    __substrate_module: agentinfra.kube.substrate_upgrade
