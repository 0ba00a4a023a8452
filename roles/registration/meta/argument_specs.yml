---
# Written by `make docs` from plugins/module_utils/_core/variables.py and tools/argument_specs.py. Do not edit it.
# Only text has a strict type. Ansible's other types refuse forms that the modules take, such as "" for unset.
argument_specs:
  main:
    short_description: Register ActorTemplates and AX records
    description: >-
      Plans both servers, refuses early, writes what differs, removes what a list no longer has, and waits. With
      C(substrate_install), Substrate need not be up yet in check mode or with waits off. The outcome is registered as
      C(registration_result).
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
      substrate_install:
        description: >-
          Have C(site.yml) install Substrate, and C(status.yml) report on it. It is true or false. Default: C(false).
        type: raw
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
      substrate_atespaces:
        description: >-
          The atespaces, which are Substrate's own namespaces, to make if they are missing. They are never deleted. It
          is a list, which can also be written C(a,b). Default: C([]).
        type: raw
      registration_owner:
        description: >-
          A lasting name for whoever owns the records, such as a team. It is required once anything is listed.
        type: str
      registration_actor_templates:
        description: >-
          The ActorTemplates that C(kubectl ate create actor-template) takes, as maps or as YAML text. C([]) removes
          those that may go. Default: the owner's templates are left alone.
        type: raw
      registration_ax:
        description: >-
          The Workspaces, Gateways and Models that C(ax apply) takes, as maps or as YAML text. C([]) removes them.
          Default: the owner's AX records are left alone.
        type: raw
      registration_substrate_endpoint:
        description: >-
          The address of Substrate's API, as C(host:port). Default: a port-forward.
        type: str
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
  check:
    short_description: Check the documents to register
    description: >-
      Verifies the libraries, the sources and the documents. It needs no cluster.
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
      substrate_install:
        description: >-
          Have C(site.yml) install Substrate, and C(status.yml) report on it. It is true or false. Default: C(false).
        type: raw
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
      substrate_atespaces:
        description: >-
          The atespaces, which are Substrate's own namespaces, to make if they are missing. They are never deleted. It
          is a list, which can also be written C(a,b). Default: C([]).
        type: raw
      registration_owner:
        description: >-
          A lasting name for whoever owns the records, such as a team. It is required once anything is listed.
        type: str
      registration_actor_templates:
        description: >-
          The ActorTemplates that C(kubectl ate create actor-template) takes, as maps or as YAML text. C([]) removes
          those that may go. Default: the owner's templates are left alone.
        type: raw
      registration_ax:
        description: >-
          The Workspaces, Gateways and Models that C(ax apply) takes, as maps or as YAML text. C([]) removes them.
          Default: the owner's AX records are left alone.
        type: raw
      registration_substrate_endpoint:
        description: >-
          The address of Substrate's API, as C(host:port). Default: a port-forward.
        type: str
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
  status:
    short_description: Report on the registered records
    description: >-
      Reads only. The outcome is registered as C(registration_status).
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
      registration_owner:
        description: >-
          A lasting name for whoever owns the records, such as a team. It is required once anything is listed.
        type: str
      registration_actor_templates:
        description: >-
          The ActorTemplates that C(kubectl ate create actor-template) takes, as maps or as YAML text. C([]) removes
          those that may go. Default: the owner's templates are left alone.
        type: raw
      registration_ax:
        description: >-
          The Workspaces, Gateways and Models that C(ax apply) takes, as maps or as YAML text. C([]) removes them.
          Default: the owner's AX records are left alone.
        type: raw
      registration_substrate_endpoint:
        description: >-
          The address of Substrate's API, as C(host:port). Default: a port-forward.
        type: str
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
  teardown:
    short_description: Remove the registered records
    description: >-
      Deletes what the rules allow. The outcome is registered as C(registration_teardown_result).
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
      registration_owner:
        description: >-
          A lasting name for whoever owns the records, such as a team. It is required once anything is listed.
        type: str
      registration_substrate_endpoint:
        description: >-
          The address of Substrate's API, as C(host:port). Default: a port-forward.
        type: str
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
