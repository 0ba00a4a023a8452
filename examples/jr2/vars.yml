---
# An Instance with a held model key, an Instance Harness and an Effector. Run it from the clone with:
#   ansible-playbook site.yml -e @examples/jr2/vars.yml -e @vault.yml --ask-vault-pass
jr2_instance_path: examples/instance
jr2_env:
  ANTHROPIC_API_KEY: "{{ vault_anthropic_api_key }}"
  CHAT_TOKEN: "{{ vault_chat_token }}"
