---
# An example of substrate_drain_tasks. It is included once for each drained node that has actors, with
# substrate_drain_node and substrate_drain_actors. The playbook waits for the actors to leave, so this need only ask.
# It asks the application, which knows when an actor may stop.
- name: Ask the application to suspend the actors on {{ substrate_drain_node }}
  ansible.builtin.uri:
    url: "{{ application_url }}/actors/{{ item.atespace }}/{{ item.name }}/suspend"
    method: POST
    status_code: [200, 202]
  loop: "{{ substrate_drain_actors }}"
