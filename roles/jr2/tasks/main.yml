---
- name: Plan the jr2 Instance
  agentinfra.kube.jr2_converge:
    step: plan
    may_finish: true
  register: jr2_result

# Always included, so that the tags inside it can be selected. It does nothing by itself.
- name: Converge the layers that have work
  ansible.builtin.include_tasks: layers.yml
  when: jr2_result.plan is not defined or jr2_result.run is defined
  tags: [always]
