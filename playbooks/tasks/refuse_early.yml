---
- name: Refuse to run with nothing to converge
  ansible.builtin.fail:
    msg: >-
      There is nothing to converge. Set jr2_instance_path, jr2_name, substrate_install, registration_actor_templates or
      registration_ax.
  when: not site_registers | bool
  tags: [always]

- name: Check what will be registered before anything is installed
  ansible.builtin.import_role:
    name: agentinfra.kube.registration
    tasks_from: check
    rolespec_validate: false
  tags: [registration]
