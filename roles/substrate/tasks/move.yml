---
- name: Move to the other version
  block:
    - name: Go as far as the application lets us
      agentinfra.kube.substrate_move:
        direction: "{{ __substrate_direction }}"
        hand_over: true
      register: substrate_move

    # The spare rounds are for nodes that join meanwhile. The last one goes on to the end.
    - name: Hand each drained node to the application
      ansible.builtin.include_tasks: round.yml
      loop: "{{ range(substrate_move.drain.nodes_left + 2 if substrate_move.drain is defined else 0) | list }}"
      loop_control:
        loop_var: __substrate_round
        extended: true
        extended_allitems: false
      vars:
        __substrate_last_round: "{{ ansible_loop.last }}"
  always:
    - name: Publish the actors that are in the way
      ansible.builtin.set_stats:
        data:
          substrate_blockers: "{{ substrate_move.blockers }}"
      when: substrate_move.blockers is defined
