---
- name: Run the application's drain tasks
  ansible.builtin.include_tasks: "{{ substrate_move.drain.tasks }}"
  loop: "{{ substrate_move.drain.nodes }}"
  loop_control:
    loop_var: __substrate_drained
    label: "{{ __substrate_drained.node }}"
  vars:
    substrate_drain_node: "{{ __substrate_drained.node }}"
    substrate_drain_actors: "{{ __substrate_drained.actors }}"

- name: Wait for the actors, and go on
  agentinfra.kube.substrate_move:
    direction: "{{ __substrate_direction }}"
    hand_over: "{{ not __substrate_last_round }}"
    drained: "{{ substrate_move.drain.nodes | map(attribute='node') | list }}"
  register: substrate_move
