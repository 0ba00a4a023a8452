---
argument_specs:
  main:
    short_description: Register ActorTemplates and AX records
    description: >-
      Plans both servers, refuses early, writes what differs, removes what a list no longer has, and waits. The outcome
      is registered as C(registration_result).
    options:
      agentinfra_kubeconfig: &agentinfra_kubeconfig
        description: >-
          A kubeconfig, as a path or its content. Unset: C(K8S_AUTH_*), then C(KUBECONFIG) or the usual file, then
          in-cluster.
        type: raw
      agentinfra_context: &agentinfra_context
        description: >-
          The kubeconfig's context. Unset: its current one.
        type: str
      agentinfra_cluster_uid: &agentinfra_cluster_uid
        description: The UID of the namespace C(kube-system). Any other cluster is refused.
        type: str
      agentinfra_timeout: &agentinfra_timeout
        description: >-
          Seconds for each wait. Default: 300.
        type: raw
      agentinfra_wait:
        description: >-
          Wait for golden snapshots and for Models' Secrets. Default: C(true).
        type: bool
      agentinfra_adopt:
        description: >-
          Take over records that nobody has recorded, if their content is as listed. Default: C(false).
        type: bool
      registration_owner: &registration_owner
        description: The stable name under which the ledger keeps these records. Required once anything is listed.
        type: str
      registration_actor_templates: &registration_actor_templates
        description: >-
          The documents that C(kubectl ate create actor-template) takes, as maps or as YAML text. Unset: the owner's
          templates are left alone.
        type: raw
      registration_ax: &registration_ax
        description: >-
          The Workspaces, Gateways and Models that C(ax apply) takes, as maps or as YAML text. Unset: the owner's AX
          records are left alone. C([]) removes them.
        type: raw
      registration_substrate_endpoint: &registration_substrate_endpoint
        description: >-
          Substrate's C(host:port). Unset: a port-forward.
        type: str
      registration_ax_endpoint: &registration_ax_endpoint
        description: >-
          AX's C(host:port). Unset: a port-forward.
        type: str
      registration_ax_source: &registration_ax_source
        description: >-
          AX's git URL or a local repository. Default: upstream's.
        type: str
      registration_ax_commit: &registration_ax_commit
        description: >-
          The commit that AX's server was built from. Default: that of v0.3.0.
        type: str
      registration_ax_tree: &registration_ax_tree
        description: >-
          That commit's tree. Unset: only the commit is checked.
        type: str
      substrate_source: &substrate_source
        description: >-
          Substrate's git URL or a local repository. Default: upstream's.
        type: str
      substrate_commit: &substrate_commit
        description: >-
          The commit that Substrate was built from. Default: the pin.
        type: str
      substrate_tree: &substrate_tree
        description: >-
          That commit's tree. Default: the pin's.
        type: str
      substrate_install:
        description: >-
          The same run installs Substrate, so in check mode or with waits off it need not be up. Default: C(false).
        type: bool
      substrate_atespaces:
        description: The atespaces that the install makes. Check mode takes them as present.
        type: list

  check:
    short_description: Check the documents to register
    description: Verifies the libraries, the sources and the documents. It needs no cluster.
    options:
      registration_owner: *registration_owner
      registration_actor_templates: *registration_actor_templates
      registration_ax: *registration_ax
      registration_substrate_endpoint: *registration_substrate_endpoint
      registration_ax_endpoint: *registration_ax_endpoint
      registration_ax_source: *registration_ax_source
      registration_ax_commit: *registration_ax_commit
      registration_ax_tree: *registration_ax_tree
      substrate_source: *substrate_source
      substrate_commit: *substrate_commit
      substrate_tree: *substrate_tree

  status:
    short_description: Report on the registered records
    description: Reads only. The outcome is registered as C(registration_status).
    options:
      agentinfra_kubeconfig: *agentinfra_kubeconfig
      agentinfra_context: *agentinfra_context
      agentinfra_cluster_uid: *agentinfra_cluster_uid
      agentinfra_timeout: *agentinfra_timeout
      registration_owner: *registration_owner
      registration_actor_templates: *registration_actor_templates
      registration_ax: *registration_ax
      registration_substrate_endpoint: *registration_substrate_endpoint
      registration_ax_endpoint: *registration_ax_endpoint
      registration_ax_source: *registration_ax_source
      registration_ax_commit: *registration_ax_commit
      registration_ax_tree: *registration_ax_tree
      substrate_source: *substrate_source
      substrate_commit: *substrate_commit
      substrate_tree: *substrate_tree

  teardown:
    short_description: Remove the registered records
    description: Deletes what the rules allow. The outcome is registered as C(registration_teardown_result).
    options:
      agentinfra_kubeconfig: *agentinfra_kubeconfig
      agentinfra_context: *agentinfra_context
      agentinfra_cluster_uid: *agentinfra_cluster_uid
      agentinfra_timeout: *agentinfra_timeout
      registration_owner: *registration_owner
      registration_substrate_endpoint: *registration_substrate_endpoint
      registration_ax_endpoint: *registration_ax_endpoint
      registration_ax_source: *registration_ax_source
      registration_ax_commit: *registration_ax_commit
      registration_ax_tree: *registration_ax_tree
      substrate_source: *substrate_source
      substrate_commit: *substrate_commit
      substrate_tree: *substrate_tree
