---
argument_specs:
  main:
    short_description: Converge an Instance's Orchestrator
    description: >-
      Converges the Orchestrator with its state, rights, configuration, held values, git Secrets and NetworkPolicies,
      and the repo cache. It takes the same variables as the role C(agentinfra.kube.jr2), of which these matter most
      here.
    options:
      jr2_name:
        description: The Instance's name. Required with no folder or pack.
        type: str
      jr2_workspaces:
        description: >-
          Each Workspace: C(workflow), C(route), C(models), C(secrets), C(effects), C(repos). Unset: from
          C(jr2_instance_path).
        type: list
      jr2_storage_class:
        description: >-
          The class of both volumes. Unset: the cluster's default, or what a claim already has.
        type: str
      jr2_storage_size:
        description: >-
          The size of both volumes. Unset: C(1Gi), or what a claim already has.
        type: str
