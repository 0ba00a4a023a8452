---
- name: Delete the kind cluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run kind
      ansible.builtin.command:
        cmd: kind delete cluster --name agentinfra-kube
      changed_when: true
