---
- name: Tear down the parts in agentinfra_teardown
  hosts: "{{ agentinfra_hosts | default('localhost', true) }}"
  connection: local
  gather_facts: false
  vars:
    teardown_scope: "{{ agentinfra_teardown | default(none) | agentinfra.kube.teardown_scope }}"
    teardown_jr2: "{{ 'jr2' in teardown_scope.parts or 'operator' in teardown_scope.parts }}"
  tasks:
    - name: Check the choice of hosts
      ansible.builtin.import_tasks: tasks/check_hosts.yml

    - name: Refuse a mistake in agentinfra_teardown
      ansible.builtin.fail:
        msg: "{{ teardown_scope.problem }}"
      when: teardown_scope.problem != ''

    # The first part refuses before its own first write, so only those after it are asked here.
    - name: Check the removal of records before anything is removed
      agentinfra.kube.registration_teardown:
        refuse_only: true
      when: "'registration' in teardown_scope.parts and teardown_jr2 | bool"

    - name: Check Substrate's teardown before anything is removed
      agentinfra.kube.substrate_teardown:
        refuse_only: true
      when: "'substrate' in teardown_scope.parts and (teardown_jr2 | bool or 'registration' in teardown_scope.parts)"

    - name: Tear down jr2 and its operator
      ansible.builtin.import_role:
        name: agentinfra.kube.jr2
        tasks_from: teardown
        rolespec_validate: false
      when: teardown_jr2 | bool

    - name: Give jr2's result to playbooks that read it whatever the parts are
      ansible.builtin.set_fact:
        jr2_teardown_result:
          {changed: false, parts: "{{ teardown_scope.parts }}", instance: "", objects: [], kept: [], msg: no objects}
      when: not teardown_jr2 | bool

    # Before Substrate, whose API it needs.
    - name: Remove registered records
      ansible.builtin.import_role:
        name: agentinfra.kube.registration
        tasks_from: teardown
        rolespec_validate: false
      when: "'registration' in teardown_scope.parts"

    - name: Tear down Substrate
      ansible.builtin.import_role:
        name: agentinfra.kube.substrate
        tasks_from: teardown
        rolespec_validate: false
      when: "'substrate' in teardown_scope.parts"

    - name: Fail if anything would change
      agentinfra.kube.fail_on_change:
      when: agentinfra_fail_on_change is defined
      tags: [always]
