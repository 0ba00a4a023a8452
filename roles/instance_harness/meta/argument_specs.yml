---
argument_specs:
  main:
    short_description: Converge an Instance's Harness and its Custodian
    description: >-
      Converges the StatefulSet that runs the Agents which have no Workspace. With C(jr2_menu_models: []) it is
      removed, with its conversations. It takes the same variables as the role C(agentinfra.kube.jr2), of which these
      matter most here.
    options:
      jr2_name:
        description: The Instance's name. Required with no folder or pack.
        type: str
      jr2_menu_models:
        description: >-
          The C(provider/model) of each Agent that has no Workspace. Unset: from C(jr2_instance_path).
        type: list
      jr2_instance_harness:
        description: >-
          Run an Instance Harness even with no menu model, as a Chart can need. Default: C(false).
        type: bool
