---
- name: Converge an Instance with every part
  hosts: localhost
  gather_facts: false
  vars_files:
    - ../tests/instance.yml
    - ["{{ lookup('ansible.builtin.env', 'MOLECULE_VARS') or 'none' }}", /dev/null]
  roles:
    - role: agentinfra.kube.jr2
