---
- name: Roll back Agent Substrate
  hosts: "{{ agentinfra_hosts | default('localhost', true) }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Check the choice of hosts
      ansible.builtin.import_tasks: tasks/check_hosts.yml

    - name: Roll back Substrate
      ansible.builtin.import_role:
        name: agentinfra.kube.substrate
        tasks_from: rollback
        rolespec_validate: false

    - name: Fail if anything would change
      agentinfra.kube.fail_on_change:
      when: agentinfra_fail_on_change is defined
      tags: [always]
