---
# ansible-playbook -i examples/registration/inventory.yml site.yml
all:
  hosts:
    localhost:
      ansible_connection: local
      registration_owner: billing-team
      registration_actor_templates:
        - "{{ lookup('ansible.builtin.file', inventory_dir ~ '/invoice-bot-3.yaml') }}"
      registration_ax: "{{ lookup('ansible.builtin.file', inventory_dir ~ '/ax.yaml') }}"
