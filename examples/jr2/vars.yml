---
# An Instance with a held model key, an Instance Harness and an Effector. Run it from the clone with:
#   ansible-playbook site.yml -e @examples/jr2/vars.yml -e @vault.yml --ask-vault-pass
jr2_name: example
jr2_instance_path: examples/instance
jr2_secrets:
  - name: ANTHROPIC_API_KEY
    value: "{{ vault_anthropic_api_key }}"
  - name: CHAT_TOKEN
    value: "{{ vault_chat_token }}"
