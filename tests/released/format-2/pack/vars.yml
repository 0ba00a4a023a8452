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
jr2_effects: []
jr2_assembly_config:
  secretNames:
  - ANTHROPIC_API_KEY
  gitCredentials:
  - match: '*'
    sshKey: deploy-key
  harnessEnv: []
  harnessEnvFrom: []
  caBundle: false
  sandbox:
    nodeSelector:
      pool: agents
  format: 2
  source:
    folder: support
    config:
      git:
        credentials:
        - match: '*'
          sshKey: deploy-key
      secrets:
      - name: ANTHROPIC_API_KEY
        value:
          $env:
          - GATEWAY_KEY
        paths:
        - /v1/messages
      harness:
        catalog:
          anthropic:
            baseUrl:
              $env:
              - GATEWAY_URL
              $else: ''
      sandbox:
        nodeSelector:
          pool: agents
    gaps: []
    read:
    - GATEWAY_KEY
    - GATEWAY_URL
    unfollowed: []
    listsAll: false
    caBundle: ''
  images:
    contexts: []
    workspaces:
    - workflow: task
      route: []
      sandbox: default
      effector: default
    built: {}
