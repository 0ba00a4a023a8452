---
argument_specs:
  main:
    short_description: Converge an Instance's held CA, leaves and trust bundles
    description: >-
      Keeps the CA and one leaf for each bound host while they fit, and renews them when they do not. It takes the
      same variables as the role C(agentinfra.kube.jr2), of which these matter most here.
    options:
      jr2_name:
        description: The Instance's name. Required with no folder or pack.
        type: str
      jr2_ca_bundle:
        description: More CAs to trust, as PEM text.
        type: str
      jr2_held_ca_rotation:
        description: Any text, such as a date. Each new value replaces the held CA and its leaves once.
        type: str
      jr2_force_rotation:
        description: >-
          Rotate even while Sandboxes that trust the old CA run. Default: C(false).
        type: bool
