---
requires_ansible: ">=2.16.0"
action_groups:
  kube:
    - apply
    - readiness_info
    - jr2_converge
    - jr2_status_info
    - jr2_teardown
    - actor_template
    - actor_template_info
    - ax_gateway
    - ax_gateway_info
    - ax_model
    - ax_model_info
    - ax_workspace
    - ax_workspace_info
    - registration_converge
    - registration_status_info
    - registration_teardown
    - substrate_converge
    - substrate_status_info
    - substrate_move
    - substrate_teardown
