---
argument_specs:
  main:
    short_description: Converge jr2's two PriorityClasses
    description: >-
      Makes C(jr2-control) and C(jr2-sandbox), unless C(jr2_priority_classes) names a class of your own for that tier.
      All Instances share them. It takes the same variables as the role C(agentinfra.kube.jr2), of which these matter
      most here.
    options:
      jr2_name:
        description: The Instance's name. Required with no folder or pack.
        type: str
      jr2_priority_classes:
        description: Existing classes for the tiers C(control) and C(sandbox), in place of jr2's own.
        type: dict
