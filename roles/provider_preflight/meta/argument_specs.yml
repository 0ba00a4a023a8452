---
argument_specs:
  main:
    short_description: Converge a check of an Instance's model keys from inside the cluster
    description: >-
      Makes one real call for each model from a short-lived pod, if keys, models or providers have changed since the
      check last passed. It also sweeps what a killed check left behind. It takes the same variables as the role
      C(agentinfra.kube.jr2), of which these matter most here.
    options:
      jr2_name:
        description: The Instance's name. Required with no folder or pack.
        type: str
      jr2_provider_preflight:
        description: >-
          Check model keys before they reach a running pod. Default: C(true).
        type: bool
