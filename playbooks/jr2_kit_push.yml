---
- name: Mirror jr2's images
  hosts: "{{ agentinfra_hosts | default('localhost', true) }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Check the choice of hosts
      ansible.builtin.import_tasks: tasks/check_hosts.yml

    - name: Mirror them
      ansible.builtin.import_role:
        name: agentinfra.kube.jr2
        tasks_from: kit_push
        rolespec_validate: false
