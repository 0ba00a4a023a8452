---
# Each host is one Instance on one cluster:
#   ansible-playbook site.yml -i examples/fleet/inventory.yml -e agentinfra_hosts=instances --forks 10
instances:
  vars:
    jr2_name: "{{ inventory_hostname }}"
    jr2_menu_models: [anthropic/claude-sonnet-4-5]
    jr2_secrets:
      - name: ANTHROPIC_API_KEY
        value: "{{ vault_anthropic_api_key }}"
  children:
    europe:
      vars:
        agentinfra_context: europe
      hosts:
        team-[01:10]:
    america:
      vars:
        agentinfra_context: america
      hosts:
        team-[11:20]:
