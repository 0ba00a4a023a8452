---
- name: Empty one node
  when: substrate_move.drain is defined
  block:
    - name: Run the application's drain tasks
      ansible.builtin.include_tasks: "{{ substrate_move.drain.tasks }}"
      vars:
        substrate_drain_node: "{{ substrate_move.drain.node }}"
        substrate_drain_actors: "{{ substrate_move.drain.actors }}"

    - name: Wait for its actors, and go on
      agentinfra.kube.substrate_move:
        direction: "{{ __substrate_direction }}"
        hand_over: "{{ not __substrate_last_round }}"
        drained: "{{ substrate_move.drain.node }}"
      register: substrate_move
