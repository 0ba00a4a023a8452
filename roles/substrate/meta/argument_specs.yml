---
# Written by `make docs` from plugins/module_utils/_core/variables.py and tools/argument_specs.py. Do not edit it.
# Only text has a strict type. Ansible's other types refuse forms that the modules take, such as "" for unset.
argument_specs:
  main:
    short_description: Install or repair Agent Substrate
    description: >-
      The outcome is registered as C(substrate_result).
    options:
      agentinfra_kubeconfig:
        description: >-
          The kubeconfig, as a path or as its content. Default: C(K8S_AUTH_*), then C(KUBECONFIG) or the usual file,
          then the pod's own credentials.
        type: raw
      agentinfra_context:
        description: >-
          The kubeconfig's context to use. Default: its current context.
        type: str
      agentinfra_cluster_uid:
        description: >-
          The UID of the namespace C(kube-system). Any other cluster is refused. Default: any cluster.
        type: str
      agentinfra_timeout:
        description: >-
          The seconds that each wait may take. It is a whole number. Default: each jr2 layer's own limit, 600 for
          Substrate and 300 for registration.
        type: raw
      agentinfra_wait:
        description: >-
          Wait until everything is ready. When this is off, steps that need a running pod are skipped and reported. It
          is true or false. Default: C(true).
        type: raw
      agentinfra_adopt:
        description: >-
          Take over existing objects that nobody has claimed, and unclaimed records that equal your documents. It is
          true or false. Default: C(false).
        type: raw
      agentinfra_skip_checks:
        description: >-
          The checks of the cluster to skip, and the components of Substrate not to wait for. Each draws a warning. It
          is a list, which can also be written C(a,b). Each must be C(kubernetes_version), C(pod_resources),
          C(certificate_apis), C(substrate_definitions), C(substrate_keys), C(substrate_signer), C(substrate_database),
          C(substrate_api), C(substrate_migration), C(substrate_controller), C(substrate_atelet), C(substrate_router),
          C(substrate_egress), C(substrate_others), C(substrate_pools) or C(substrate_sandbox). Default: C([]).
        type: raw
      agentinfra_accept_loss:
        description: >-
          The names of the losses that this run may cause, copied from the last line of a refusal. A name covers one
          occurrence. It is a list, which can also be written C(a,b). Default: C([]).
        type: raw
        version_added: 0.2.0
      agentinfra_plan_path:
        description: >-
          A folder on the controller. For each host it gets a folder with C(plan.md), C(plan.json) and C(manifests.yml),
          in which secrets are masked. Default: no files.
        type: str
        version_added: 0.2.0
      agentinfra_expect_plan:
        description: >-
          The digests of the approved plans, each as a run printed it after C(Plan digest:). Any other plan that would
          change something is refused, and so is an empty value. It is a list, which can also be written C(a,b).
          Default: any plan is carried out.
        type: raw
        version_added: 0.2.0
      agentinfra_fail_on_change:
        description: >-
          With C(--check), fail at the end of the playbook if anything would change. Without C(--check) it is refused.
          It is true or false. Default: C(false).
        type: raw
        version_added: 0.2.0
      substrate_source:
        description: >-
          Where to read Substrate's manifests and protos: a git URL, or a local repository, bare or not. Default:
          upstream's GitHub repository.
        type: str
      substrate_commit:
        description: >-
          The commit of Substrate to install, or that the installed one was built from. Default: the commit that this
          collection pins.
        type: str
      substrate_tree:
        description: >-
          The git tree of that commit, as C(git rev-parse 'COMMIT^{tree}') prints it. Any commit but the pinned one
          requires it. Default: the pinned tree.
        type: str
      substrate_version:
        description: >-
          A name for the version, which nodes get as the label C(ate.dev/substrate-version). Default: the commit's first
          12 digits.
        type: str
      substrate_images:
        description: >-
          The images, each as a reference with a digest. A key is upstream's name for an image, such as C(ateapi), or a
          third party's, such as C(postgres). An install requires it. It is a map.
        type: raw
      substrate_image_pull_secrets:
        description: >-
          The names of pull Secrets, for every pod of the install and the default ServiceAccount of each pool's
          namespace. A missing one draws a warning. It is a list, which can also be written C(a,b). Each entry can have
          C(name). Default: C([]).
        type: raw
        version_added: 0.2.0
      substrate_database:
        description: >-
          Substrate's PostgreSQL. It is external if C(url) is given. It is a map. It can have C(url), C(serverCa),
          C(schema), C(size), C(storageClass) and C(resources). Default: the bundled one.
        type: raw
      substrate_snapshots:
        description: >-
          The object storage that holds the snapshots of suspended actors. Each template names its own bucket. It is a
          map. It can have C(backend), C(credentialsJson), C(region), C(endpoint), C(pathStyle), C(accessKeyId),
          C(secretAccessKey), C(secretName) and C(serviceAccountAnnotations). Default: Google Cloud Storage, with no
          credentials.
        type: raw
      substrate_node_selector:
        description: >-
          The labels of the nodes that run Substrate's node agent and its workers. It is a map. Default: all Linux
          nodes.
        type: raw
      substrate_worker_pools:
        description: >-
          The pools of workers. A worker is a pod that runs actors. It is a list. Each entry can have C(name),
          C(namespace), C(labels), C(replicas), C(sandboxClass) and C(template). Default: C([]).
        type: raw
      substrate_sandbox_configs:
        description: >-
          SandboxConfigs to make beside upstream's default one. Each names the files that a kind of sandbox needs. It is
          a list. Each entry can have C(name) and C(spec). Default: C([]).
        type: raw
      substrate_exclude:
        description: >-
          The names of upstream's manifest files to leave out. It is a list, which can also be written C(a,b). Default:
          C([]).
        type: raw
      substrate_patches:
        description: >-
          Changes to make to the objects of the install. It is a list. Each entry can have C(target) and C(patch).
          Default: C([]).
        type: raw
      substrate_atespaces:
        description: >-
          The atespaces, which are Substrate's own namespaces, to make if they are missing. They are never deleted. It
          is a list, which can also be written C(a,b). Default: C([]).
        type: raw
      substrate_token_issuer:
        description: >-
          The issuer of the cluster's service account tokens. Default: the one that the cluster publishes.
        type: str
      substrate_jwt_providers:
        description: >-
          Login providers beside the cluster's own. Whoever has a token of one can use all of Substrate's API. It is a
          list. Each entry can have C(name), C(issuer), C(audiences), C(certificateAuthorityFile) and
          C(discoveryTokenFile). Default: C([]).
        type: raw
        version_added: 0.2.0
      substrate_telemetry_endpoint:
        description: >-
          The OTLP collector for traces and metrics, such as C(http://HOST:4317). The word C(default) goes back to
          upstream's. A change replaces every worker. Default: upstream's, which is GKE's managed collector.
        type: str
        version_added: 0.2.0
      substrate_network_policy:
        description: >-
          Let only Substrate's API server reach the bundled PostgreSQL. It is true or false. Default: C(true).
        type: raw
      substrate_key_rotation:
        description: >-
          Any text, such as a date. On each new value, C(site.yml) renews Substrate's three root certificates once, with
          no outage. Default: no renewal.
        type: str
        version_added: 0.2.0
      substrate_verify_assets:
        description: >-
          Check the sandbox assets on every node, even if nothing has changed. It is true or false. Default: C(false).
        type: raw
      substrate_allow_incompatible:
        description: >-
          The differences between two versions to accept, by the names that a refusal gives them. It is a list, which
          can also be written C(a,b). Default: C([]).
        type: raw
  status:
    short_description: Judge Substrate's components
    description: >-
      The outcome is registered as C(substrate_status).
    options:
      agentinfra_kubeconfig:
        description: >-
          The kubeconfig, as a path or as its content. Default: C(K8S_AUTH_*), then C(KUBECONFIG) or the usual file,
          then the pod's own credentials.
        type: raw
      agentinfra_context:
        description: >-
          The kubeconfig's context to use. Default: its current context.
        type: str
      agentinfra_cluster_uid:
        description: >-
          The UID of the namespace C(kube-system). Any other cluster is refused. Default: any cluster.
        type: str
      agentinfra_timeout:
        description: >-
          The seconds that each wait may take. It is a whole number. Default: each jr2 layer's own limit, 600 for
          Substrate and 300 for registration.
        type: raw
      agentinfra_skip_checks:
        description: >-
          The checks of the cluster to skip, and the components of Substrate not to wait for. Each draws a warning. It
          is a list, which can also be written C(a,b). Each must be C(kubernetes_version), C(pod_resources),
          C(certificate_apis), C(substrate_definitions), C(substrate_keys), C(substrate_signer), C(substrate_database),
          C(substrate_api), C(substrate_migration), C(substrate_controller), C(substrate_atelet), C(substrate_router),
          C(substrate_egress), C(substrate_others), C(substrate_pools) or C(substrate_sandbox). Default: C([]).
        type: raw
      agentinfra_min_days:
        description: >-
          Status fails if a certificate has fewer days left than this. It is a whole number. Default: it fails only once
          a certificate has expired.
        type: raw
        version_added: 0.2.0
      substrate_commit:
        description: >-
          The commit of Substrate to install, or that the installed one was built from. Default: the commit that this
          collection pins.
        type: str
      substrate_version:
        description: >-
          A name for the version, which nodes get as the label C(ate.dev/substrate-version). Default: the commit's first
          12 digits.
        type: str
      substrate_verify_assets:
        description: >-
          Check the sandbox assets on every node, even if nothing has changed. It is true or false. Default: C(false).
        type: raw
  upgrade:
    short_description: Upgrade Substrate node by node
    description: >-
      The outcome is registered as C(substrate_move).
    options:
      agentinfra_kubeconfig:
        description: >-
          The kubeconfig, as a path or as its content. Default: C(K8S_AUTH_*), then C(KUBECONFIG) or the usual file,
          then the pod's own credentials.
        type: raw
      agentinfra_context:
        description: >-
          The kubeconfig's context to use. Default: its current context.
        type: str
      agentinfra_cluster_uid:
        description: >-
          The UID of the namespace C(kube-system). Any other cluster is refused. Default: any cluster.
        type: str
      agentinfra_timeout:
        description: >-
          The seconds that each wait may take. It is a whole number. Default: each jr2 layer's own limit, 600 for
          Substrate and 300 for registration.
        type: raw
      agentinfra_wait:
        description: >-
          Wait until everything is ready. When this is off, steps that need a running pod are skipped and reported. It
          is true or false. Default: C(true).
        type: raw
      agentinfra_adopt:
        description: >-
          Take over existing objects that nobody has claimed, and unclaimed records that equal your documents. It is
          true or false. Default: C(false).
        type: raw
      agentinfra_skip_checks:
        description: >-
          The checks of the cluster to skip, and the components of Substrate not to wait for. Each draws a warning. It
          is a list, which can also be written C(a,b). Each must be C(kubernetes_version), C(pod_resources),
          C(certificate_apis), C(substrate_definitions), C(substrate_keys), C(substrate_signer), C(substrate_database),
          C(substrate_api), C(substrate_migration), C(substrate_controller), C(substrate_atelet), C(substrate_router),
          C(substrate_egress), C(substrate_others), C(substrate_pools) or C(substrate_sandbox). Default: C([]).
        type: raw
      agentinfra_accept_loss:
        description: >-
          The names of the losses that this run may cause, copied from the last line of a refusal. A name covers one
          occurrence. It is a list, which can also be written C(a,b). Default: C([]).
        type: raw
        version_added: 0.2.0
      agentinfra_plan_path:
        description: >-
          A folder on the controller. For each host it gets a folder with C(plan.md), C(plan.json) and C(manifests.yml),
          in which secrets are masked. Default: no files.
        type: str
        version_added: 0.2.0
      agentinfra_expect_plan:
        description: >-
          The digests of the approved plans, each as a run printed it after C(Plan digest:). Any other plan that would
          change something is refused, and so is an empty value. It is a list, which can also be written C(a,b).
          Default: any plan is carried out.
        type: raw
        version_added: 0.2.0
      agentinfra_fail_on_change:
        description: >-
          With C(--check), fail at the end of the playbook if anything would change. Without C(--check) it is refused.
          It is true or false. Default: C(false).
        type: raw
        version_added: 0.2.0
      substrate_source:
        description: >-
          Where to read Substrate's manifests and protos: a git URL, or a local repository, bare or not. Default:
          upstream's GitHub repository.
        type: str
      substrate_commit:
        description: >-
          The commit of Substrate to install, or that the installed one was built from. Default: the commit that this
          collection pins.
        type: str
      substrate_tree:
        description: >-
          The git tree of that commit, as C(git rev-parse 'COMMIT^{tree}') prints it. Any commit but the pinned one
          requires it. Default: the pinned tree.
        type: str
      substrate_version:
        description: >-
          A name for the version, which nodes get as the label C(ate.dev/substrate-version). Default: the commit's first
          12 digits.
        type: str
      substrate_images:
        description: >-
          The images, each as a reference with a digest. A key is upstream's name for an image, such as C(ateapi), or a
          third party's, such as C(postgres). An install requires it. It is a map.
        type: raw
      substrate_image_pull_secrets:
        description: >-
          The names of pull Secrets, for every pod of the install and the default ServiceAccount of each pool's
          namespace. A missing one draws a warning. It is a list, which can also be written C(a,b). Each entry can have
          C(name). Default: C([]).
        type: raw
        version_added: 0.2.0
      substrate_database:
        description: >-
          Substrate's PostgreSQL. It is external if C(url) is given. It is a map. It can have C(url), C(serverCa),
          C(schema), C(size), C(storageClass) and C(resources). Default: the bundled one.
        type: raw
      substrate_snapshots:
        description: >-
          The object storage that holds the snapshots of suspended actors. Each template names its own bucket. It is a
          map. It can have C(backend), C(credentialsJson), C(region), C(endpoint), C(pathStyle), C(accessKeyId),
          C(secretAccessKey), C(secretName) and C(serviceAccountAnnotations). Default: Google Cloud Storage, with no
          credentials.
        type: raw
      substrate_node_selector:
        description: >-
          The labels of the nodes that run Substrate's node agent and its workers. It is a map. Default: all Linux
          nodes.
        type: raw
      substrate_worker_pools:
        description: >-
          The pools of workers. A worker is a pod that runs actors. It is a list. Each entry can have C(name),
          C(namespace), C(labels), C(replicas), C(sandboxClass) and C(template). Default: C([]).
        type: raw
      substrate_sandbox_configs:
        description: >-
          SandboxConfigs to make beside upstream's default one. Each names the files that a kind of sandbox needs. It is
          a list. Each entry can have C(name) and C(spec). Default: C([]).
        type: raw
      substrate_exclude:
        description: >-
          The names of upstream's manifest files to leave out. It is a list, which can also be written C(a,b). Default:
          C([]).
        type: raw
      substrate_patches:
        description: >-
          Changes to make to the objects of the install. It is a list. Each entry can have C(target) and C(patch).
          Default: C([]).
        type: raw
      substrate_atespaces:
        description: >-
          The atespaces, which are Substrate's own namespaces, to make if they are missing. They are never deleted. It
          is a list, which can also be written C(a,b). Default: C([]).
        type: raw
      substrate_token_issuer:
        description: >-
          The issuer of the cluster's service account tokens. Default: the one that the cluster publishes.
        type: str
      substrate_jwt_providers:
        description: >-
          Login providers beside the cluster's own. Whoever has a token of one can use all of Substrate's API. It is a
          list. Each entry can have C(name), C(issuer), C(audiences), C(certificateAuthorityFile) and
          C(discoveryTokenFile). Default: C([]).
        type: raw
        version_added: 0.2.0
      substrate_telemetry_endpoint:
        description: >-
          The OTLP collector for traces and metrics, such as C(http://HOST:4317). The word C(default) goes back to
          upstream's. A change replaces every worker. Default: upstream's, which is GKE's managed collector.
        type: str
        version_added: 0.2.0
      substrate_network_policy:
        description: >-
          Let only Substrate's API server reach the bundled PostgreSQL. It is true or false. Default: C(true).
        type: raw
      substrate_key_rotation:
        description: >-
          Any text, such as a date. On each new value, C(site.yml) renews Substrate's three root certificates once, with
          no outage. Default: no renewal.
        type: str
        version_added: 0.2.0
      substrate_verify_assets:
        description: >-
          Check the sandbox assets on every node, even if nothing has changed. It is true or false. Default: C(false).
        type: raw
      substrate_allow_incompatible:
        description: >-
          The differences between two versions to accept, by the names that a refusal gives them. It is a list, which
          can also be written C(a,b). Default: C([]).
        type: raw
      substrate_drain_tasks:
        description: >-
          A tasks file that asks your application to suspend actors. It is included for each drained node with some,
          with C(substrate_drain_node) and C(substrate_drain_actors) set. Default: the run only waits for the actors.
        type: str
      substrate_drain_timeout:
        description: >-
          The seconds to wait until one node's actors are suspended. It is a whole number. Default:
          C(agentinfra_timeout), or else 1800.
        type: raw
      substrate_retire:
        description: >-
          In place of an upgrade, remove what the last upgrade kept of the old version for a rollback. It is true or
          false. Default: C(false).
        type: raw
  rollback:
    short_description: Undo an upgrade of Substrate
    description: >-
      The outcome is registered as C(substrate_move).
    options:
      agentinfra_kubeconfig:
        description: >-
          The kubeconfig, as a path or as its content. Default: C(K8S_AUTH_*), then C(KUBECONFIG) or the usual file,
          then the pod's own credentials.
        type: raw
      agentinfra_context:
        description: >-
          The kubeconfig's context to use. Default: its current context.
        type: str
      agentinfra_cluster_uid:
        description: >-
          The UID of the namespace C(kube-system). Any other cluster is refused. Default: any cluster.
        type: str
      agentinfra_timeout:
        description: >-
          The seconds that each wait may take. It is a whole number. Default: each jr2 layer's own limit, 600 for
          Substrate and 300 for registration.
        type: raw
      agentinfra_skip_checks:
        description: >-
          The checks of the cluster to skip, and the components of Substrate not to wait for. Each draws a warning. It
          is a list, which can also be written C(a,b). Each must be C(kubernetes_version), C(pod_resources),
          C(certificate_apis), C(substrate_definitions), C(substrate_keys), C(substrate_signer), C(substrate_database),
          C(substrate_api), C(substrate_migration), C(substrate_controller), C(substrate_atelet), C(substrate_router),
          C(substrate_egress), C(substrate_others), C(substrate_pools) or C(substrate_sandbox). Default: C([]).
        type: raw
      agentinfra_accept_loss:
        description: >-
          The names of the losses that this run may cause, copied from the last line of a refusal. A name covers one
          occurrence. It is a list, which can also be written C(a,b). Default: C([]).
        type: raw
        version_added: 0.2.0
      agentinfra_plan_path:
        description: >-
          A folder on the controller. For each host it gets a folder with C(plan.md), C(plan.json) and C(manifests.yml),
          in which secrets are masked. Default: no files.
        type: str
        version_added: 0.2.0
      agentinfra_expect_plan:
        description: >-
          The digests of the approved plans, each as a run printed it after C(Plan digest:). Any other plan that would
          change something is refused, and so is an empty value. It is a list, which can also be written C(a,b).
          Default: any plan is carried out.
        type: raw
        version_added: 0.2.0
      agentinfra_fail_on_change:
        description: >-
          With C(--check), fail at the end of the playbook if anything would change. Without C(--check) it is refused.
          It is true or false. Default: C(false).
        type: raw
        version_added: 0.2.0
      substrate_allow_incompatible:
        description: >-
          The differences between two versions to accept, by the names that a refusal gives them. It is a list, which
          can also be written C(a,b). Default: C([]).
        type: raw
      substrate_drain_tasks:
        description: >-
          A tasks file that asks your application to suspend actors. It is included for each drained node with some,
          with C(substrate_drain_node) and C(substrate_drain_actors) set. Default: the run only waits for the actors.
        type: str
      substrate_drain_timeout:
        description: >-
          The seconds to wait until one node's actors are suspended. It is a whole number. Default:
          C(agentinfra_timeout), or else 1800.
        type: raw
      registration_ax_endpoint:
        description: >-
          The address of AX's API, as C(host:port). Default: a port-forward.
        type: str
      registration_ax_source:
        description: >-
          Where to read AX's protos: a git URL or a local repository. Default: upstream's GitHub repository.
        type: str
      registration_ax_commit:
        description: >-
          The commit that AX's server was built from. Default: that of v0.3.0.
        type: str
      registration_ax_tree:
        description: >-
          The git tree of AX's commit. Default: only the commit is checked.
        type: str
  restore:
    short_description: Restore Substrate from a backup
    description: >-
      The outcome is registered as C(substrate_restore_result).
    version_added: 0.2.0
    options:
      agentinfra_kubeconfig:
        description: >-
          The kubeconfig, as a path or as its content. Default: C(K8S_AUTH_*), then C(KUBECONFIG) or the usual file,
          then the pod's own credentials.
        type: raw
      agentinfra_context:
        description: >-
          The kubeconfig's context to use. Default: its current context.
        type: str
      agentinfra_cluster_uid:
        description: >-
          The UID of the namespace C(kube-system). Any other cluster is refused. Default: any cluster.
        type: str
      agentinfra_timeout:
        description: >-
          The seconds that each wait may take. It is a whole number. Default: each jr2 layer's own limit, 600 for
          Substrate and 300 for registration.
        type: raw
      agentinfra_wait:
        description: >-
          Wait until everything is ready. When this is off, steps that need a running pod are skipped and reported. It
          is true or false. Default: C(true).
        type: raw
      agentinfra_adopt:
        description: >-
          Take over existing objects that nobody has claimed, and unclaimed records that equal your documents. It is
          true or false. Default: C(false).
        type: raw
      agentinfra_skip_checks:
        description: >-
          The checks of the cluster to skip, and the components of Substrate not to wait for. Each draws a warning. It
          is a list, which can also be written C(a,b). Each must be C(kubernetes_version), C(pod_resources),
          C(certificate_apis), C(substrate_definitions), C(substrate_keys), C(substrate_signer), C(substrate_database),
          C(substrate_api), C(substrate_migration), C(substrate_controller), C(substrate_atelet), C(substrate_router),
          C(substrate_egress), C(substrate_others), C(substrate_pools) or C(substrate_sandbox). Default: C([]).
        type: raw
      agentinfra_accept_loss:
        description: >-
          The names of the losses that this run may cause, copied from the last line of a refusal. A name covers one
          occurrence. It is a list, which can also be written C(a,b). Default: C([]).
        type: raw
        version_added: 0.2.0
      agentinfra_plan_path:
        description: >-
          A folder on the controller. For each host it gets a folder with C(plan.md), C(plan.json) and C(manifests.yml),
          in which secrets are masked. Default: no files.
        type: str
        version_added: 0.2.0
      agentinfra_expect_plan:
        description: >-
          The digests of the approved plans, each as a run printed it after C(Plan digest:). Any other plan that would
          change something is refused, and so is an empty value. It is a list, which can also be written C(a,b).
          Default: any plan is carried out.
        type: raw
        version_added: 0.2.0
      agentinfra_fail_on_change:
        description: >-
          With C(--check), fail at the end of the playbook if anything would change. Without C(--check) it is refused.
          It is true or false. Default: C(false).
        type: raw
        version_added: 0.2.0
      agentinfra_backup_path:
        description: >-
          The archive to write or to read. A backup never overwrites a file. Both playbooks require it.
        type: str
        version_added: 0.2.0
      agentinfra_backup_identity:
        description: >-
          The age private key to restore with, or the path of a file that holds it. A restore requires it.
        type: str
        version_added: 0.2.0
      substrate_source:
        description: >-
          Where to read Substrate's manifests and protos: a git URL, or a local repository, bare or not. Default:
          upstream's GitHub repository.
        type: str
      substrate_commit:
        description: >-
          The commit of Substrate to install, or that the installed one was built from. Default: the commit that this
          collection pins.
        type: str
      substrate_tree:
        description: >-
          The git tree of that commit, as C(git rev-parse 'COMMIT^{tree}') prints it. Any commit but the pinned one
          requires it. Default: the pinned tree.
        type: str
      substrate_version:
        description: >-
          A name for the version, which nodes get as the label C(ate.dev/substrate-version). Default: the commit's first
          12 digits.
        type: str
      substrate_images:
        description: >-
          The images, each as a reference with a digest. A key is upstream's name for an image, such as C(ateapi), or a
          third party's, such as C(postgres). An install requires it. It is a map.
        type: raw
      substrate_image_pull_secrets:
        description: >-
          The names of pull Secrets, for every pod of the install and the default ServiceAccount of each pool's
          namespace. A missing one draws a warning. It is a list, which can also be written C(a,b). Each entry can have
          C(name). Default: C([]).
        type: raw
        version_added: 0.2.0
      substrate_database:
        description: >-
          Substrate's PostgreSQL. It is external if C(url) is given. It is a map. It can have C(url), C(serverCa),
          C(schema), C(size), C(storageClass) and C(resources). Default: the bundled one.
        type: raw
      substrate_snapshots:
        description: >-
          The object storage that holds the snapshots of suspended actors. Each template names its own bucket. It is a
          map. It can have C(backend), C(credentialsJson), C(region), C(endpoint), C(pathStyle), C(accessKeyId),
          C(secretAccessKey), C(secretName) and C(serviceAccountAnnotations). Default: Google Cloud Storage, with no
          credentials.
        type: raw
      substrate_node_selector:
        description: >-
          The labels of the nodes that run Substrate's node agent and its workers. It is a map. Default: all Linux
          nodes.
        type: raw
      substrate_worker_pools:
        description: >-
          The pools of workers. A worker is a pod that runs actors. It is a list. Each entry can have C(name),
          C(namespace), C(labels), C(replicas), C(sandboxClass) and C(template). Default: C([]).
        type: raw
      substrate_sandbox_configs:
        description: >-
          SandboxConfigs to make beside upstream's default one. Each names the files that a kind of sandbox needs. It is
          a list. Each entry can have C(name) and C(spec). Default: C([]).
        type: raw
      substrate_exclude:
        description: >-
          The names of upstream's manifest files to leave out. It is a list, which can also be written C(a,b). Default:
          C([]).
        type: raw
      substrate_patches:
        description: >-
          Changes to make to the objects of the install. It is a list. Each entry can have C(target) and C(patch).
          Default: C([]).
        type: raw
      substrate_atespaces:
        description: >-
          The atespaces, which are Substrate's own namespaces, to make if they are missing. They are never deleted. It
          is a list, which can also be written C(a,b). Default: C([]).
        type: raw
      substrate_token_issuer:
        description: >-
          The issuer of the cluster's service account tokens. Default: the one that the cluster publishes.
        type: str
      substrate_jwt_providers:
        description: >-
          Login providers beside the cluster's own. Whoever has a token of one can use all of Substrate's API. It is a
          list. Each entry can have C(name), C(issuer), C(audiences), C(certificateAuthorityFile) and
          C(discoveryTokenFile). Default: C([]).
        type: raw
        version_added: 0.2.0
      substrate_telemetry_endpoint:
        description: >-
          The OTLP collector for traces and metrics, such as C(http://HOST:4317). The word C(default) goes back to
          upstream's. A change replaces every worker. Default: upstream's, which is GKE's managed collector.
        type: str
        version_added: 0.2.0
      substrate_network_policy:
        description: >-
          Let only Substrate's API server reach the bundled PostgreSQL. It is true or false. Default: C(true).
        type: raw
      substrate_key_rotation:
        description: >-
          Any text, such as a date. On each new value, C(site.yml) renews Substrate's three root certificates once, with
          no outage. Default: no renewal.
        type: str
        version_added: 0.2.0
      substrate_verify_assets:
        description: >-
          Check the sandbox assets on every node, even if nothing has changed. It is true or false. Default: C(false).
        type: raw
  teardown:
    short_description: Remove Substrate and keep its data
    description: >-
      The outcome is registered as C(substrate_teardown_result).
    options:
      agentinfra_kubeconfig:
        description: >-
          The kubeconfig, as a path or as its content. Default: C(K8S_AUTH_*), then C(KUBECONFIG) or the usual file,
          then the pod's own credentials.
        type: raw
      agentinfra_context:
        description: >-
          The kubeconfig's context to use. Default: its current context.
        type: str
      agentinfra_cluster_uid:
        description: >-
          The UID of the namespace C(kube-system). Any other cluster is refused. Default: any cluster.
        type: str
      agentinfra_timeout:
        description: >-
          The seconds that each wait may take. It is a whole number. Default: each jr2 layer's own limit, 600 for
          Substrate and 300 for registration.
        type: raw
      agentinfra_accept_loss:
        description: >-
          The names of the losses that this run may cause, copied from the last line of a refusal. A name covers one
          occurrence. It is a list, which can also be written C(a,b). Default: C([]).
        type: raw
        version_added: 0.2.0
      agentinfra_plan_path:
        description: >-
          A folder on the controller. For each host it gets a folder with C(plan.md), C(plan.json) and C(manifests.yml),
          in which secrets are masked. Default: no files.
        type: str
        version_added: 0.2.0
      agentinfra_expect_plan:
        description: >-
          The digests of the approved plans, each as a run printed it after C(Plan digest:). Any other plan that would
          change something is refused, and so is an empty value. It is a list, which can also be written C(a,b).
          Default: any plan is carried out.
        type: raw
        version_added: 0.2.0
      agentinfra_fail_on_change:
        description: >-
          With C(--check), fail at the end of the playbook if anything would change. Without C(--check) it is refused.
          It is true or false. Default: C(false).
        type: raw
        version_added: 0.2.0
      agentinfra_purge:
        description: >-
          Also delete jr2's volumes and keys, and its namespace if this collection made it. Substrate's data is always
          kept. It is true or false. Default: C(false).
        type: raw
