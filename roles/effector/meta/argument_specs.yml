---
# Written by `make docs` from plugins/module_utils/_core/variables.py and tools/argument_specs.py. Do not edit it.
# Only text has a strict type. Ansible's other types refuse forms that the modules take, such as "" for unset.
argument_specs:
  main:
    short_description: Converge an Instance's Effector
    description: >-
      Converges the Deployment that carries out C(http) and C(dispatch) Effects. With C(jr2_effects: []) it is removed.
      It takes the same variables as the role C(agentinfra.kube.jr2).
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
      jr2_name:
        description: >-
          The Instance's name. It is required when there is no folder or pack. Default: C(name) in the config, or else
          the folder's name.
        type: str
      jr2_namespace:
        description: >-
          The Instance's namespace. Default: C(jr2_name).
        type: str
      jr2_version:
        description: >-
          The version of jr2. It must be C(0.5.1). Default: C(0.5.1).
        type: str
      jr2_kit_path:
        description: >-
          Where to read jr2's Kit: a folder that is laid out like C(node_modules), or that holds the two npm tarballs.
          Default: the Instance's C(node_modules), or else what C(npm pack) fetches.
        type: str
      jr2_instance_path:
        description: >-
          An Instance folder with its dependencies installed. Its C(jr2.config.ts), the config, gives the settings. Its
          images are built, and its Workflows are published. Default: no folder is read.
        type: str
      jr2_env:
        description: >-
          The environment variables that C(jr2.config.ts) reads, and those that hold git tokens. The values are secret.
          It is a map. Default: C({}).
        type: raw
        version_added: 0.2.0
      jr2_env_file:
        description: >-
          A C(.env) file with more environment variables. Where both have one, C(jr2_env) wins. Default: no file is
          read, not even the folder's own.
        type: str
        version_added: 0.2.0
      jr2_registry:
        description: >-
          Where Sandbox images are pushed, such as C(registry.example.com/team). Default: the config's C(registry).
        type: str
        version_added: 0.2.0
      jr2_platforms:
        description: >-
          The platforms that Sandbox images are built for. It is a list, which can also be written C(a,b). Each must be
          C(linux/amd64) or C(linux/arm64). Default: the config's C(platforms), or else those of the nodes.
        type: raw
        version_added: 0.2.0
      jr2_builder:
        description: >-
          The program that builds images. It must be C(docker), C(podman) or C(buildah). Default: the first that works.
        type: str
        version_added: 0.2.0
      jr2_insecure_registries:
        description: >-
          The registries of Sandbox images, as C(host:port), to reach without verified TLS. It is a list, which can also
          be written C(a,b). Default: C([]).
        type: raw
        version_added: 0.2.0
      jr2_sandbox_images:
        description: >-
          Sandbox images that are built elsewhere. Each is keyed by its build context's digest, or by C(default). It is
          a map. Each entry can have C(ref) and C(user). Default: they are built from the folder.
        type: raw
      jr2_workspaces:
        description: >-
          The Workspaces, each with what it needs. It is a list. Each entry can have C(workflow), C(route), C(models),
          C(secrets), C(repos) and C(effects). Default: what the Workflows of C(jr2_instance_path) need.
        type: raw
      jr2_menu_models:
        description: >-
          The model of each Agent that has no Workspace, as C(provider/model). It is a list. Default: what the Workflows
          of C(jr2_instance_path) need.
        type: raw
      jr2_effects:
        description: >-
          The Effects that the Instance carries out outside a Workspace. It is a list. Each entry can have C(kind),
          C(url), C(secrets) and C(timeoutMs). Default: what the Workflows of C(jr2_instance_path) need.
        type: raw
      jr2_instance_harness:
        description: >-
          Run an Instance Harness even with no menu model, as a Chart can need. It is true or false. Default: C(false).
        type: raw
      jr2_assembly:
        description: >-
          An archive from C(jr2_pack.yml), to publish in place of a folder. Default: the folder is published, if there
          is one.
        type: str
      jr2_assembly_config:
        description: >-
          What a pack knows of its C(jr2.config.ts) and its images. C(jr2_pack.yml) writes it. It is a map. Default: no
          pack is used.
        type: raw
      jr2_secrets:
        description: >-
          The Instance's secrets. They merge by name with those of the config. It is a list. Each entry can have
          C(name), C(value), C(valueFrom), C(hosts), C(headers) and C(paths). Default: the config's C(secrets).
        type: raw
      jr2_harness:
        description: >-
          The settings of the Harness, which runs Agents. They override those of the config key by key. It is a map. It
          can have C(provider), C(catalog), C(env) and C(envFrom). Default: the config's C(harness).
        type: raw
      jr2_sandbox:
        description: >-
          Where Sandboxes run, and how large they are. It overrides the config key by key. It is a map. It can have
          C(nodeSelector), C(tolerations) and C(resources). Default: the config's C(sandbox).
        type: raw
      jr2_git_credentials:
        description: >-
          The credentials for git repositories. It is a list. Each entry can have C(match), C(token), C(tokenValue),
          C(sshKey), C(push), C(sign) and C(committer). Default: the config's C(git.credentials).
        type: raw
      jr2_priority_classes:
        description: >-
          Existing PriorityClasses to use in place of jr2's own. It is a map. It can have C(control) and C(sandbox).
          Default: the config's C(priorityClasses).
        type: raw
      jr2_ca_bundle:
        description: >-
          More CAs to trust, as PEM text. Default: the file that the config's C(harness.caBundle) names.
        type: str
      jr2_kit_registry:
        description: >-
          A mirror of the Kit's images and the Custodian's. Default: the config's C(kitRegistry).
        type: str
      jr2_kit_images:
        description: >-
          Whole references, such as ones with a digest, to use in place of the Kit's images. It is a map. It can have
          C(orchestrator), C(harness) and C(operator). Default: the Kit's images, from C(jr2_kit_registry) if that is
          set.
        type: raw
        version_added: 0.2.0
      jr2_custodian_image:
        description: >-
          The Envoy image that the Custodian runs. Default: the one that jr2 pins.
        type: str
      jr2_operator_manage:
        description: >-
          Install and upgrade the operator. It is true or false. Default: the config's C(operator.manage), or else
          C(true).
        type: raw
      jr2_provider_preflight:
        description: >-
          Check model keys before they reach a running pod. It is true or false. Default: C(true).
        type: raw
      jr2_storage_class:
        description: >-
          The storage class of both volumes. Default: what a claim already has, or else the cluster's default.
        type: str
      jr2_storage_size:
        description: >-
          The size of both volumes. Default: what a claim already has, or else C(1Gi).
        type: str
      jr2_image_pull_secrets:
        description: >-
          The names of pull Secrets, for jr2's pods and the namespace's default ServiceAccount. It is a list, which can
          also be written C(a,b). Each entry can have C(name). Default: C([]).
        type: raw
      jr2_namespace_labels:
        description: >-
          Labels for the namespace, such as its Pod Security level. It is a map. Default: C({}).
        type: raw
      jr2_resources:
        description: >-
          The resources of each workload's main container. They override jr2's own amount by amount. It is a map. It can
          have C(orchestrator), C(instance_harness), C(effector) and C(repo_cache). Default: jr2's own.
        type: raw
        version_added: 0.2.0
      jr2_placement:
        description: >-
          Where the Orchestrator, the Instance Harness and the Instance Effector run. It is a map. It can have
          C(nodeSelector), C(tolerations) and C(affinity). Default: any node without a taint.
        type: raw
        version_added: 0.2.0
      jr2_patches:
        description: >-
          Changes to make to the objects of the Instance. It is a list. Each entry can have C(target) and C(patch).
          Default: C([]).
        type: raw
        version_added: 0.2.0
      jr2_token_rotation:
        description: >-
          Any text, such as a date. Each new value replaces the Instance token and the publish token once. Default: no
          rotation.
        type: str
        version_added: 0.2.0
      jr2_signing_key_rotation:
        description: >-
          Any text, such as a date. Each new value replaces the signing key once. That cuts off running Sandboxes, which
          takes C(agentinfra_accept_loss). Default: no rotation.
        type: str
        version_added: 0.2.0
      jr2_held_ca_rotation:
        description: >-
          Any text, such as a date. Each new value replaces the held CA and its leaves once. Default: no rotation.
        type: str
      jr2_force_rotation:
        description: >-
          Rotate the held CA even while Sandboxes that trust it run. It is true or false. Default: C(false).
        type: raw
