---
# Written by `make docs` from plugins/module_utils/_core/variables.py and tools/argument_specs.py. Do not edit it.
# Only text has a strict type. Ansible's other types refuse forms that the modules take, such as "" for unset.
argument_specs:
  main:
    short_description: Back up a jr2 Instance and Substrate
    description: >-
      Writes one encrypted archive. To find the Instance's name in its config, it also reads what it can of C(jr2_env).
      The outcome is registered as C(agentinfra_backup_result).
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
      agentinfra_backup:
        description: >-
          The parts to back up or to restore. Both playbooks require it. It is a list, which can also be written C(a,b).
          Each must be C(jr2) or C(substrate).
        type: raw
        version_added: 0.2.0
      agentinfra_backup_path:
        description: >-
          The archive to write or to read. A backup never overwrites a file. Both playbooks require it.
        type: str
        version_added: 0.2.0
      agentinfra_backup_recipients:
        description: >-
          The age public keys to encrypt a backup to. Each one's private key can open it. A backup requires it. It is a
          list, which can also be written C(a,b).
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
      jr2_image_pull_secrets:
        description: >-
          The names of pull Secrets, for jr2's pods and the namespace's default ServiceAccount. It is a list, which can
          also be written C(a,b). Each entry can have C(name). Default: C([]).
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
      jr2_instance_path:
        description: >-
          An Instance folder with its dependencies installed. Its C(jr2.config.ts), the config, gives the settings. Its
          images are built, and its Workflows are published. Default: no folder is read.
        type: str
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
      jr2_env_file:
        description: >-
          A C(.env) file with more environment variables. Where both have one, C(jr2_env) wins. Default: no file is
          read, not even the folder's own.
        type: str
        version_added: 0.2.0
