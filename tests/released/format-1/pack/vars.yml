# Written by jr2_pack.yml. It holds no secret's value.
---
jr2_assembly: pack/assembly.tar
jr2_kit_path: pack/kit
jr2_workspaces:
- workflow: task
  route: []
  models:
  - anthropic/claude-sonnet-4-5
  secrets: []
  repos:
  - https://git.example.com/acme/app.git
  effects: []
jr2_menu_models:
- anthropic/claude-sonnet-4-5
jr2_instance_harness: true
jr2_effects:
- kind: http
  url: https://chat.example.com
  secrets:
  - CHAT_TOKEN
  timeoutMs: 30000
jr2_assembly_config:
  name: support
  secretNames:
  - ANTHROPIC_API_KEY
  - CHAT_TOKEN
  gitCredentials:
  - match: '*'
    sshKey: deploy-key
  harnessEnv: []
  harnessEnvFrom: []
  caBundle: false
  sandbox:
    nodeSelector:
      pool: agents
