---
requires_ansible: ">=2.16.0"
action_groups:
  kube:
    - apply
    - readiness_info
    - backup
    - platforms_info
    - jr2_converge
    - jr2_status_info
    - jr2_teardown
    - jr2_restore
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
    - substrate_restore
    - substrate_teardown
  # Helm's modules are left out: they take only some of the options, and to helm_repository a password is a chart's.
  all:
    - metadata:
        extend_group: [kube, kubernetes.core.k8s]
    # These take the same options, though their own collection's group leaves them out.
    - kubernetes.core.k8s_cluster_info
    - kubernetes.core.k8s_json_patch
    - kubernetes.core.k8s_rollback
    - kubernetes.core.k8s_taint
