---
- name: Tear down the parts in agentinfra_teardown
  hosts: "{{ agentinfra_hosts | default('localhost', true) }}"
  connection: local
  gather_facts: false
  tasks:
    # It also checks agentinfra_teardown, and returns it as the list `parts`.
    - name: Tear down jr2 and its operator
      ansible.builtin.import_role:
        name: agentinfra.kube.jr2
        tasks_from: teardown
        rolespec_validate: false

    - name: Refuse to remove the records of a Substrate that cannot be torn down
      agentinfra.kube.substrate_teardown:
        refuse_only: true
      when: "['registration', 'substrate'] is subset(jr2_teardown_result.parts)"

    # Before Substrate, whose API it needs.
    - name: Remove registered records
      ansible.builtin.import_role:
        name: agentinfra.kube.registration
        tasks_from: teardown
        rolespec_validate: false
      when: "'registration' in jr2_teardown_result.parts"

    - name: Tear down Substrate
      ansible.builtin.import_role:
        name: agentinfra.kube.substrate
        tasks_from: teardown
        rolespec_validate: false
      when: "'substrate' in jr2_teardown_result.parts"
