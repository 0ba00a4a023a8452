---
- name: Restore the parts in agentinfra_backup
  hosts: "{{ agentinfra_hosts | default('localhost', true) }}"
  connection: local
  gather_facts: false
  vars:
    restore_scope: "{{ agentinfra_backup | default(none) | agentinfra.kube.backup_scope }}"
  tasks:
    - name: Check the choice of hosts
      ansible.builtin.import_tasks: tasks/check_hosts.yml

    - name: Refuse a mistake in agentinfra_backup
      ansible.builtin.fail:
        msg: "{{ restore_scope.problem }}"
      when: restore_scope.problem != ''

    # jr2 comes first and refuses before its own first write, so only Substrate is asked here.
    - name: Check Substrate's restore before anything is written
      agentinfra.kube.substrate_restore:
        refuse_only: true
      when: "'substrate' in restore_scope.parts and 'jr2' in restore_scope.parts"

    - name: Restore jr2
      ansible.builtin.import_role:
        name: agentinfra.kube.jr2
        tasks_from: restore
        rolespec_validate: false
      when: "'jr2' in restore_scope.parts"

    - name: Restore Substrate
      ansible.builtin.import_role:
        name: agentinfra.kube.substrate
        tasks_from: restore
        rolespec_validate: false
      when: "'substrate' in restore_scope.parts"

    - name: Fail if anything would change
      agentinfra.kube.fail_on_change:
      when: agentinfra_fail_on_change is defined
      tags: [always]
