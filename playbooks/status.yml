---
- name: Report on the agent platforms
  hosts: "{{ agentinfra_hosts | default('localhost', true) }}"
  connection: local
  gather_facts: false
  vars:
    status_jr2: >-
      {{ (jr2_name | default('', true) | string) ~ (jr2_instance_path | default('', true)) != ''
         or jr2_assembly_config.source is defined }}
    status_registers: "{{ query('ansible.builtin.varnames', '^registration_(owner|actor_templates|ax)$') | length > 0 }}"
  tasks:
    - name: Check the choice of hosts
      ansible.builtin.import_tasks: tasks/check_hosts.yml

    - name: List what the cluster has, since nothing is named
      agentinfra.kube.platforms_info:
      when:
        - not status_jr2 | bool
        - not substrate_install | default(false, true) | bool
        - not status_registers | bool
      tags: [always]

    - name: Report on jr2
      ansible.builtin.import_role:
        name: agentinfra.kube.jr2
        tasks_from: status
        rolespec_validate: false
      when: status_jr2 | bool
      tags: [jr2]

    - name: Report on Substrate
      ansible.builtin.import_role:
        name: agentinfra.kube.substrate
        tasks_from: status
        rolespec_validate: false
      when: substrate_install | default(false, true) | bool
      tags: [substrate]

    - name: Report on registered records
      ansible.builtin.import_role:
        name: agentinfra.kube.registration
        tasks_from: status
        rolespec_validate: false
      when: status_registers | bool
      tags: [registration]

    # Last, so that one platform's trouble does not hide another's state.
    - name: Fail if anything is not ready
      ansible.builtin.fail:
        msg: "{{ unready | map(attribute='msg') | join('\n') }}"
      when: unready | length > 0
      vars:
        reports:
          - "{{ jr2_status | default({}) }}"
          - "{{ substrate_status | default({}) }}"
          - "{{ registration_status | default({}) }}"
        unready: "{{ reports | selectattr('ready', 'defined') | rejectattr('ready') | list }}"
      tags: [always]
