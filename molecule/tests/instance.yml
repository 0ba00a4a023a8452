---
jr2_name: molecule
# The keys are made up, so no model is called.
jr2_provider_preflight: false
jr2_secrets:
  - name: ANTHROPIC_API_KEY
    value: not-a-real-key
  - name: CHAT_TOKEN
    value: not-a-real-token
jr2_menu_models: [anthropic/claude-sonnet-4-5]
jr2_workspaces:
  - workflow: task
    models: [anthropic/claude-sonnet-4-5]
jr2_effects:
  - kind: http
    url: https://chat.example.com/api/post
    secrets: [CHAT_TOKEN]
