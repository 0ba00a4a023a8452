---
- name: Pack a jr2 Instance folder
  hosts: "{{ agentinfra_hosts | default('localhost', true) }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Check the choice of hosts
      ansible.builtin.import_tasks: tasks/check_hosts.yml

    - name: Pack it
      ansible.builtin.import_role:
        name: agentinfra.kube.jr2
        tasks_from: pack
        rolespec_validate: false
