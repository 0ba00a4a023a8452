---
argument_specs:
  main:
    short_description: Converge an Instance's Effector
    description: >-
      Converges the Deployment that carries out C(http) and C(dispatch) Effects. With C(jr2_effects: []) it is
      removed. It takes the same variables as the role C(agentinfra.kube.jr2), of which these matter most here.
    options:
      jr2_name:
        description: The Instance's name. Required with no folder or pack.
        type: str
      jr2_effects:
        description: >-
          Each Instance Effect: C(kind), C(url), C(secrets), C(timeoutMs). Unset: from C(jr2_instance_path).
        type: list
