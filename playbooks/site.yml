---
# Argument specs are not validated here: the modules check the same variables, and report every mistake together.
- name: Converge the agent platforms
  # `is defined` has Ansible load Jinja's tests once, here. Otherwise each task's process loads them again.
  hosts: "{{ agentinfra_hosts | default('localhost', true) if agentinfra_hosts is defined else 'localhost' }}"
  connection: local
  gather_facts: false
  vars:
    site_jr2: >-
      {{ (jr2_name | default('', true) | string) ~ (jr2_instance_path | default('', true)) != ''
         or jr2_assembly_config.source is defined }}
    site_substrate: "{{ substrate_install | default(false, true) | bool }}"
    # By name, since `default` would also hide an undefined variable inside a list.
    site_registers: "{{ query('ansible.builtin.varnames', '^registration_(actor_templates|ax)$') | length > 0 }}"
    site_platforms: "{{ [site_jr2, site_substrate, site_registers] | map('bool') | select | list | length }}"
  tasks:
    - name: Refuse early the wrong hosts, nothing to do, or what a later platform would refuse
      ansible.builtin.include_tasks: tasks/refuse_early.yml
      when: site_platforms | int != 1 or lookup('agentinfra.kube.hosts_problem') != ''
      tags: [always]

    - name: Converge jr2
      ansible.builtin.import_role:
        name: agentinfra.kube.jr2
        rolespec_validate: false
      when: site_jr2 | bool
      tags: [jr2]

    # Ansible starts a process even for a task that it skips, but not for this one.
    - name: End here if there is only jr2
      ansible.builtin.meta: end_host
      when: not (site_substrate | bool or site_registers | bool or agentinfra_fail_on_change is defined)
      tags: [always]

    - name: Converge Substrate
      ansible.builtin.import_role:
        name: agentinfra.kube.substrate
        rolespec_validate: false
      when: site_substrate | bool
      tags: [substrate]

    - name: Register templates and AX records
      ansible.builtin.import_role:
        name: agentinfra.kube.registration
        rolespec_validate: false
      when: site_registers | bool
      tags: [registration]

    - name: Fail if anything would change
      agentinfra.kube.fail_on_change:
      when: agentinfra_fail_on_change is defined
      tags: [always]
