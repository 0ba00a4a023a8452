---
# The condition is on an include, since a skipped task would register its own result over the move's.
- name: Empty the drained nodes
  ansible.builtin.include_tasks: drain.yml
  when: substrate_move.drain is defined
