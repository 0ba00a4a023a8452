---
# Argument specs are not validated here: the modules check the same variables, and report every mistake together.
- name: Converge the agent platforms
  hosts: "{{ agentinfra_hosts | default('localhost', true) }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Refuse to run with nothing to converge
      ansible.builtin.fail:
        msg: There is nothing to converge. Set jr2_name.
      when: not (jr2_name | default('', true) | string | length > 0)
      tags: [always]

    - name: Converge jr2
      ansible.builtin.import_role:
        name: agentinfra.kube.jr2
        rolespec_validate: false
      when: jr2_name | default('', true) | string | length > 0
      tags: [jr2]
