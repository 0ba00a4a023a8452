---
- name: Back up the parts in agentinfra_backup
  hosts: "{{ agentinfra_hosts | default('localhost', true) }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Check the choice of hosts
      ansible.builtin.import_tasks: tasks/check_hosts.yml

    - name: Back up
      ansible.builtin.import_role:
        name: agentinfra.kube.backup
        rolespec_validate: false
