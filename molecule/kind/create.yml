---
- name: Create a kind cluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run kind, which writes to the scenario's own KUBECONFIG
      ansible.builtin.command:
        cmd: kind create cluster --name agentinfra-kube --image kindest/node:v1.35.0 --wait 180s
      changed_when: true
