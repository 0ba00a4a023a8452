---
- name: Refuse an agentinfra_hosts that has not chosen the hosts
  ansible.builtin.fail:
    msg: "{{ lookup('agentinfra.kube.hosts_problem') }}"
  when: lookup('agentinfra.kube.hosts_problem') != ''
  tags: [always]
