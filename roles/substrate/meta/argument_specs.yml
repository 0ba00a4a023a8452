---
argument_specs:
  main:
    short_description: Install or repair Agent Substrate
    description: The outcome is registered as C(substrate_result).
    options:
      agentinfra_kubeconfig: &agentinfra_kubeconfig
        description: >-
          A kubeconfig, as a path or its content. Unset: C(K8S_AUTH_*), then C(KUBECONFIG) or the usual file, then in-
          cluster.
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
          Seconds for each wait. Default: 600.
        type: raw
      agentinfra_wait: &agentinfra_wait
        description: >-
          Wait for readiness. When off, steps that need a running pod are skipped and reported. Default: C(true).
        type: bool
      agentinfra_adopt: &agentinfra_adopt
        description: >-
          Take over objects that nobody has claimed. Default: C(false).
        type: bool
      agentinfra_skip_checks: &agentinfra_skip_checks
        description: Any of C(kubernetes_version), C(pod_resources) and C(certificate_apis). Each skip warns.
        type: list
      substrate_source: &substrate_source
        description: >-
          A git URL, or a local repository, bare or not. Default: upstream's.
        type: str
      substrate_commit: &substrate_commit
        description: >-
          The commit to install. Default: the pin.
        type: str
      substrate_tree: &substrate_tree
        description: >-
          That commit's tree. Default: the pin's.
        type: str
      substrate_version: &substrate_version
        description: >-
          The node label's value. Default: the commit's first 12 digits.
        type: str
      substrate_images: &substrate_images
        description: >-
          From upstream's name for an image, such as C(ateapi), or a third party's, such as C(postgres), to a
          reference with a digest. Required.
        type: dict
      substrate_database: &substrate_database
        description: >-
          C(size), C(storageClass) and C(resources) for the bundled PostgreSQL, or C(url) and C(serverCa) for an
          external one; C(schema) for both.
        type: dict
      substrate_snapshots: &substrate_snapshots
        description: >-
          C(backend) is C(gcs), the default, with C(credentialsJson), or C(s3), with C(region), C(endpoint),
          C(pathStyle), C(accessKeyId) and C(secretAccessKey). Both take C(secretName) or C(serviceAccountAnnotations)
          instead of credentials.
        type: dict
      substrate_node_selector: &substrate_node_selector
        description: >-
          The eligible nodes' labels. Default: all Linux nodes.
        type: dict
      substrate_worker_pools: &substrate_worker_pools
        description: >-
          Each pool: C(name), C(namespace), C(labels), C(replicas), C(sandboxClass), C(template). With no C(replicas)
          it keeps its live count.
        type: list
      substrate_sandbox_configs: &substrate_sandbox_configs
        description: Each has C(name) and C(spec). They are made beside upstream's default.
        type: list
      substrate_exclude: &substrate_exclude
        description: Names of upstream's manifest files to leave out.
        type: list
      substrate_patches: &substrate_patches
        description: Each has a C(target), with C(kind), C(name) and perhaps C(namespace), and a C(patch).
        type: list
      substrate_atespaces: &substrate_atespaces
        description: Atespaces to make if they are missing. They are never deleted.
        type: list
      substrate_token_issuer: &substrate_token_issuer
        description: >-
          The issuer of the cluster's tokens. Unset: it is discovered.
        type: str
      substrate_network_policy: &substrate_network_policy
        description: >-
          Let only the API server reach the bundled PostgreSQL. Default: C(true).
        type: bool
      substrate_verify_assets: &substrate_verify_assets
        description: >-
          Check the sandbox assets on every node, even if nothing has changed. Default: C(false).
        type: bool
      substrate_allow_incompatible: &substrate_allow_incompatible
        description: Names of differences between two versions to accept, as a refusal gives them.
        type: list
  status:
    short_description: Judge Substrate's components
    description: The outcome is registered as C(substrate_status).
    options:
      agentinfra_kubeconfig: *agentinfra_kubeconfig
      agentinfra_context: *agentinfra_context
      agentinfra_cluster_uid: *agentinfra_cluster_uid
      agentinfra_timeout: *agentinfra_timeout
      substrate_commit: *substrate_commit
      substrate_version: *substrate_version
      substrate_verify_assets: *substrate_verify_assets
  upgrade:
    short_description: Upgrade Substrate node by node
    description: The outcome is registered as C(substrate_move).
    options:
      agentinfra_kubeconfig: *agentinfra_kubeconfig
      agentinfra_context: *agentinfra_context
      agentinfra_cluster_uid: *agentinfra_cluster_uid
      agentinfra_timeout: *agentinfra_timeout
      agentinfra_wait: *agentinfra_wait
      agentinfra_adopt: *agentinfra_adopt
      agentinfra_skip_checks: *agentinfra_skip_checks
      substrate_source: *substrate_source
      substrate_commit: *substrate_commit
      substrate_tree: *substrate_tree
      substrate_version: *substrate_version
      substrate_images: *substrate_images
      substrate_database: *substrate_database
      substrate_snapshots: *substrate_snapshots
      substrate_node_selector: *substrate_node_selector
      substrate_worker_pools: *substrate_worker_pools
      substrate_sandbox_configs: *substrate_sandbox_configs
      substrate_exclude: *substrate_exclude
      substrate_patches: *substrate_patches
      substrate_atespaces: *substrate_atespaces
      substrate_token_issuer: *substrate_token_issuer
      substrate_network_policy: *substrate_network_policy
      substrate_verify_assets: *substrate_verify_assets
      substrate_allow_incompatible: *substrate_allow_incompatible
      substrate_drain_tasks: &substrate_drain_tasks
        description: >-
          The application's tasks file, included for each drained node that has actors, with C(substrate_drain_node)
          and C(substrate_drain_actors).
        type: str
      substrate_drain_timeout: &substrate_drain_timeout
        description: >-
          Seconds to wait for one node's actors. Default: C(agentinfra_timeout), or else 1800.
        type: raw
      substrate_retire:
        description: >-
          Only remove the pools and the atelet of the version before. Default: C(false).
        type: bool
  rollback:
    short_description: Undo an upgrade of Substrate
    description: The outcome is registered as C(substrate_move).
    options:
      agentinfra_kubeconfig: *agentinfra_kubeconfig
      agentinfra_context: *agentinfra_context
      agentinfra_cluster_uid: *agentinfra_cluster_uid
      agentinfra_timeout: *agentinfra_timeout
      substrate_drain_tasks: *substrate_drain_tasks
      substrate_drain_timeout: *substrate_drain_timeout
      substrate_allow_incompatible: *substrate_allow_incompatible
      registration_ax_source:
        description: >-
          AX's source, for listing its Workspaces. Default: upstream's.
        type: str
      registration_ax_commit:
        description: >-
          Its commit. Default: v0.3.0's.
        type: str
      registration_ax_tree:
        description: >-
          That commit's tree. Unset: not checked apart from the commit.
        type: str
      registration_ax_endpoint:
        description: >-
          AX's C(host:port). Unset: a port-forward, if AX is installed.
        type: str
  teardown:
    short_description: Remove Substrate and keep its data
    description: The outcome is registered as C(substrate_teardown_result).
    options:
      agentinfra_kubeconfig: *agentinfra_kubeconfig
      agentinfra_context: *agentinfra_context
      agentinfra_cluster_uid: *agentinfra_cluster_uid
      agentinfra_timeout: *agentinfra_timeout
      agentinfra_purge:
        description: It changes nothing for Substrate, whose data is always kept.
        type: bool
