---
- name: Check the choice of hosts
  ansible.builtin.import_tasks: check_hosts.yml

- name: Refuse to run with nothing to converge
  ansible.builtin.fail:
    msg: >-
      There is nothing to converge. Set jr2_instance_path, jr2_name, substrate_install, registration_actor_templates or
      registration_ax.
  when: site_platforms | int == 0
  tags: [always]

# jr2 comes first and refuses before its own first write, so only the platforms after it are asked here.
- name: Check Substrate before anything is written
  agentinfra.kube.substrate_converge:
    refuse_only: true
  when: site_jr2 | bool and site_substrate | bool
  tags: [substrate]

- name: Check what will be registered before anything is written
  agentinfra.kube.registration_converge:
    refuse_only: true
  when: site_registers | bool
  tags: [registration]
