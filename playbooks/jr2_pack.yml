---
- name: Pack a jr2 Instance folder
  hosts: "{{ agentinfra_hosts | default('localhost', true) }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Pack it
      ansible.builtin.import_role:
        name: agentinfra.kube.jr2
        tasks_from: pack
        rolespec_validate: false
