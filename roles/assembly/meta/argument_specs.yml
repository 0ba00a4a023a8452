---
argument_specs:
  main:
    short_description: Converge an Instance's Assembly
    description: >-
      Publishes C(jr2_instance_path) or C(jr2_assembly) to the running Orchestrator, unless it is already current. It
      takes the same variables as the role C(agentinfra.kube.jr2), of which these matter most here.
    options:
      jr2_name:
        description: The Instance's name. Required with no folder or pack.
        type: str
      jr2_instance_path:
        description: An Instance folder with its dependencies installed.
        type: str
      jr2_assembly:
        description: An archive from C(jr2_pack.yml), to publish in place of C(jr2_instance_path).
        type: str
