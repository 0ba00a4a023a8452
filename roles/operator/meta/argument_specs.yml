---
argument_specs:
  main:
    short_description: Converge jr2's operator
    description: >-
      Applies the Kit's manifest with this Instance's image and class. A newer operator is left alone. It takes the
      same variables as the role C(agentinfra.kube.jr2), of which these matter most here.
    options:
      jr2_name:
        description: The Instance's name. Required with no folder or pack.
        type: str
      jr2_operator_manage:
        description: >-
          Install and upgrade the operator. Default: C(true).
        type: bool
      jr2_kit_path:
        description: >-
          A folder laid out like C(node_modules), or holding the two npm tarballs. Unset: the Instance's
          C(node_modules), or else C(npm pack).
        type: str
