---
requires_ansible: ">=2.16.0"
action_groups:
  kube:
    - apply
    - readiness_info
    - jr2_converge
    - jr2_status_info
    - jr2_teardown
