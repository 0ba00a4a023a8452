---
argument_specs:
  main:
    short_description: Converge a jr2 Instance
    description: >-
      Plans every layer, refuses early, converges the layers that differ in order, and then prunes. The outcome is
      registered as C(jr2_result).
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
          Seconds for each wait. Unset: that layer's own.
        type: raw
      agentinfra_wait: &agentinfra_wait
        description: >-
          Wait for readiness. When off, steps that need a running pod are skipped and reported. Default: C(true).
        type: bool
      agentinfra_adopt:
        description: >-
          Take over objects that nobody has claimed. Default: C(false).
        type: bool
      agentinfra_skip_checks:
        description: Any of C(kubernetes_version), C(pod_resources) and C(certificate_apis). Each skip warns.
        type: list
      jr2_name: &jr2_name
        description: >-
          The Instance's name. Unset: C(name) in its config, or else its folder's name. Required with no folder or pack.
        type: str
      jr2_namespace: &jr2_namespace
        description: >-
          Its namespace. Default: C(jr2_name).
        type: str
      jr2_version: &jr2_version
        description: Only C(0.5.1), the default.
        type: str
      jr2_kit_path: &jr2_kit_path
        description: >-
          A folder laid out like C(node_modules), or holding the two npm tarballs. Unset: the Instance's
          C(node_modules), or else C(npm pack).
        type: str
      jr2_instance_path: &jr2_instance_path
        description: >-
          An Instance folder with its dependencies installed. Its C(jr2.config.ts) gives the settings, its images are
          built, and its Workflows are published.
        type: str
      jr2_env: &jr2_env
        description: >-
          The environment variables that C(jr2.config.ts) reads, and those that hold git tokens. The values are secret.
        type: dict
      jr2_env_file: &jr2_env_file
        description: >-
          A C(.env) file with more of them. C(jr2_env) wins. Unset: no file is read, not even the folder's own.
        type: str
      jr2_registry: &jr2_registry
        description: >-
          Where Sandbox images are pushed, such as C(registry.example.com/team). Unset: the config's C(registry).
        type: str
      jr2_platforms: &jr2_platforms
        description: >-
          What Sandbox images are built for: C(linux/amd64), C(linux/arm64) or both. Unset: the config's C(platforms),
          or else the nodes'.
        type: list
      jr2_builder: &jr2_builder
        description: >-
          C(docker), C(podman) or C(buildah). Unset: the first of them that works.
        type: str
      jr2_insecure_registries: &jr2_insecure_registries
        description: Registries of Sandbox images, as C(host:port), to reach without verified TLS.
        type: list
      jr2_workspaces:
        description: >-
          Each Workspace: C(workflow), C(route), C(models), C(secrets), C(effects), C(repos). Unset: from
          C(jr2_instance_path).
        type: list
      jr2_menu_models:
        description: >-
          The C(provider/model) of each Agent that has no Workspace. Unset: from C(jr2_instance_path).
        type: list
      jr2_effects:
        description: >-
          Each Instance Effect: C(kind), C(url), C(secrets), C(timeoutMs). Unset: from C(jr2_instance_path).
        type: list
      jr2_instance_harness:
        description: >-
          Run an Instance Harness even with no menu model, as a Chart can need. Default: C(false).
        type: bool
      jr2_assembly: &jr2_assembly
        description: An archive from C(jr2_pack.yml), to publish in place of C(jr2_instance_path).
        type: str
      jr2_assembly_config: &jr2_assembly_config
        description: >-
          What a pack knows of its C(jr2.config.ts) and its images. C(jr2_pack.yml) writes it.
        type: dict
      jr2_secrets:
        description: >-
          Each secret: C(name), C(value) or C(valueFrom.secretKeyRef), and perhaps C(hosts), C(headers), C(paths).
          They merge by name with the config's C(secrets).
        type: list
      jr2_harness:
        description: C(provider), C(catalog), C(env) and C(envFrom), over the config's C(harness).
        type: dict
      jr2_sandbox:
        description: C(nodeSelector), C(tolerations) and C(resources), over the config's C(sandbox).
        type: dict
      jr2_git_credentials:
        description: >-
          Each credential: C(match), C(token) or C(tokenValue), C(sshKey), C(push), C(sign), C(committer).
          Unset: the config's C(git.credentials).
        type: list
      jr2_priority_classes:
        description: >-
          Existing classes for the tiers C(control) and C(sandbox), over the config's C(priorityClasses).
        type: dict
      jr2_ca_bundle:
        description: >-
          More CAs to trust, as PEM text. Unset: the file that the config's C(harness.caBundle) names.
        type: str
      jr2_kit_registry: &jr2_kit_registry
        description: >-
          A mirror of the Kit's images and the Custodian's. Unset: the config's C(kitRegistry).
        type: str
      jr2_custodian_image: &jr2_custodian_image
        description: The Envoy image, in place of jr2's pinned one.
        type: str
      jr2_sandbox_images: &jr2_sandbox_images
        description: >-
          Images that are built elsewhere: a map from a build context's digest, or C(default), to C(ref) and C(user).
        type: dict
      jr2_operator_manage: &jr2_operator_manage
        description: >-
          Install and upgrade the operator. Unset: the config's C(operator.manage), or else C(true).
        type: bool
      jr2_provider_preflight:
        description: >-
          Check model keys before they reach a running pod. Default: C(true).
        type: bool
      jr2_storage_class:
        description: >-
          The class of both volumes. Unset: the cluster's default, or what a claim already has.
        type: str
      jr2_storage_size:
        description: >-
          The size of both volumes. Unset: C(1Gi), or what a claim already has.
        type: str
      jr2_image_pull_secrets:
        description: Names of pull Secrets, for our pods and the namespace's default ServiceAccount.
        type: list
      jr2_namespace_labels:
        description: Labels for the namespace, such as its Pod Security level.
        type: dict
      jr2_held_ca_rotation:
        description: Any text, such as a date. Each new value replaces the held CA and its leaves once.
        type: str
      jr2_force_rotation:
        description: >-
          Rotate even while Sandboxes that trust the old CA run. Default: C(false).
        type: bool

  status:
    short_description: Report on a jr2 Instance
    description: Writes nothing and needs no secret. The outcome is registered as C(jr2_status).
    options:
      agentinfra_kubeconfig: *agentinfra_kubeconfig
      agentinfra_context: *agentinfra_context
      agentinfra_cluster_uid: *agentinfra_cluster_uid
      agentinfra_timeout: *agentinfra_timeout
      jr2_name: *jr2_name
      jr2_namespace: *jr2_namespace
      jr2_version: *jr2_version
      jr2_operator_manage: *jr2_operator_manage
      jr2_instance_path: *jr2_instance_path
      jr2_env: *jr2_env
      jr2_env_file: *jr2_env_file
      jr2_assembly: *jr2_assembly
      jr2_assembly_config: *jr2_assembly_config

  teardown:
    short_description: Remove a jr2 Instance, or the operator
    description: Keeps data and keys unless told to purge. The outcome is registered as C(jr2_teardown_result).
    options:
      agentinfra_kubeconfig: *agentinfra_kubeconfig
      agentinfra_context: *agentinfra_context
      agentinfra_cluster_uid: *agentinfra_cluster_uid
      agentinfra_timeout: *agentinfra_timeout
      agentinfra_wait: *agentinfra_wait
      agentinfra_teardown:
        description: >-
          The parts to remove: any of C(jr2), C(operator), C(registration) and C(substrate).
        type: list
      agentinfra_purge:
        description: >-
          Also delete jr2's volumes and keys, and the namespace if this collection made it. Default: C(false).
        type: bool
      jr2_name: *jr2_name
      jr2_namespace: *jr2_namespace
      jr2_version: *jr2_version
      jr2_kit_path: *jr2_kit_path
      jr2_instance_path: *jr2_instance_path
      jr2_env: *jr2_env
      jr2_env_file: *jr2_env_file
      jr2_assembly: *jr2_assembly
      jr2_assembly_config: *jr2_assembly_config
      jr2_force_teardown:
        description: >-
          Tear down even while Sandboxes run, and delete them. Default: C(false).
        type: bool

  pack:
    short_description: Pack an Instance folder
    description: >-
      Builds the Sandbox images, and writes the Assembly, the Kit and a variables file. The outcome is registered as
      C(jr2_pack_result).
    options:
      jr2_kit_path: *jr2_kit_path
      jr2_instance_path: *jr2_instance_path
      jr2_version: *jr2_version
      jr2_name: *jr2_name
      jr2_env: *jr2_env
      jr2_env_file: *jr2_env_file
      jr2_registry: *jr2_registry
      jr2_platforms: *jr2_platforms
      jr2_builder: *jr2_builder
      jr2_insecure_registries: *jr2_insecure_registries
      jr2_sandbox_images: *jr2_sandbox_images
      jr2_pack_path:
        description: The folder that the pack is written to. Required.
        type: str

  kit_push:
    short_description: Mirror jr2's images
    description: Copies the four images with skopeo. The outcome is registered as C(jr2_kit_push_result).
    options:
      jr2_version: *jr2_version
      jr2_kit_registry: *jr2_kit_registry
      jr2_kit_source_registry:
        description: >-
          Where the images are copied from. Default: upstream's registries.
        type: str
      jr2_custodian_image: *jr2_custodian_image
      jr2_kit_push_authfile:
        description: >-
          skopeo's login file. Default: skopeo's own.
        type: str
      jr2_kit_push_insecure_registries:
        description: Registries, as C(host:port), to reach without verified TLS.
        type: list
