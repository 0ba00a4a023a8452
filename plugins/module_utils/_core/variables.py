"""The one table of variables. `make docs` writes the roles' argument specs and the reference from it."""

from __future__ import annotations

from typing import Literal, NamedTuple

Verb = Literal[
    "cluster status",
    "jr2 converge",
    "jr2 status",
    "jr2 teardown",
    "jr2 pack",
    "jr2 kit_push",
    "substrate converge",
    "substrate status",
    "substrate upgrade",
    "substrate rollback",
    "substrate teardown",
    "registration converge",
    "registration status",
    "registration teardown",
    "backup",
    "jr2 restore",
    "substrate restore",
]
Verbs = tuple[Verb, ...]
# `words` is a list that may also be written `a,b`.
Type = Literal["text", "flag", "number", "words", "list", "map", "text or map", "text or list"]


class Option(NamedTuple):
    """A key inside a variable, or inside each entry of a list."""

    path: str  # `*` stands for a name of the user's choice.
    type: Type
    meaning: str
    default: str = ""
    choices: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()  # Its own keys, where they need no row each.


class Variable(NamedTuple):
    type: Type
    read_by: Verbs
    meaning: str
    default: str = ""  # In words, since most defaults depend on the config or the cluster.
    choices: tuple[str, ...] = ()
    options: tuple[Option, ...] = ()
    playbooks: tuple[str, ...] = ()  # Those that choose their tasks by it, and need no role to.
    added: str = ""  # The release that brought it, unless that was the first.


_JR2: Verbs = ("jr2 converge",)
_JR2_RESTORE: Verbs = (*_JR2, "jr2 restore")
_VOLUME_PODS: Verbs = (*_JR2_RESTORE, "backup")
_INSTANCE: Verbs = (*_VOLUME_PODS, "jr2 status", "jr2 teardown")
_BUILD: Verbs = (*_JR2, "jr2 pack")
_INSTALL: Verbs = ("substrate converge", "substrate upgrade", "substrate restore")
_MOVE: Verbs = ("substrate upgrade", "substrate rollback")
_LISTED: Verbs = ("registration converge", "registration status")
_RECORDS: Verbs = (*_LISTED, "registration teardown")
_AX: Verbs = (*_RECORDS, "substrate rollback")
_SUBSTRATE: Verbs = (*_INSTALL, "substrate status", "substrate rollback", "substrate teardown")
_RESTORE: Verbs = ("jr2 restore", "substrate restore")
_CLUSTER: Verbs = (*_INSTANCE, "jr2 pack", *_SUBSTRATE, *_RECORDS, "backup", *_RESTORE, "cluster status")
# The verbs that show a plan, and can be held to one.
_PLANNED: Verbs = (
    *_JR2,
    "jr2 teardown",
    *_INSTALL,
    "substrate rollback",
    "substrate teardown",
    "registration converge",
    "registration teardown",
    "jr2 restore",
)

_COMPONENTS = (
    *("definitions", "keys", "signer", "database", "api", "migration", "controller"),
    *("atelet", "router", "egress", "others", "pools", "sandbox"),
)
_WALKED = "what the Workflows of `jr2_instance_path` need"
_KEY_REF = ("name", "key", "optional")
_LIMITS = ("contextWindow", "maxTokens")
_SIDES = ("requests", "limits")
_TOLERATION = ("key", "operator", "value", "effect", "tolerationSeconds")
_PATCH = (
    Option(
        "target",
        "map",
        "The object. With no `name`, every object of that `kind`. Its `namespace` can be left out.",
        keys=("kind", "name", "namespace"),
    ),
    Option("patch", "map", "What to merge into it. It is required."),
)

VARIABLES = {
    "agentinfra_hosts": Variable(
        "text",
        (),
        "The hosts that the playbooks run on, as a pattern. Give it as an extra variable, and not in the inventory.",
        "`localhost`",
    ),
    "agentinfra_kubeconfig": Variable(
        "text or map",
        _CLUSTER,
        "The kubeconfig, as a path or as its content.",
        "`K8S_AUTH_*`, then `KUBECONFIG` or the usual file, then the pod's own credentials",
    ),
    "agentinfra_context": Variable("text", _CLUSTER, "The kubeconfig's context to use.", "its current context"),
    "agentinfra_cluster_uid": Variable(
        "text", _CLUSTER, "The UID of the namespace `kube-system`. Any other cluster is refused.", "any cluster"
    ),
    "agentinfra_timeout": Variable(
        "number",
        _CLUSTER,
        "The seconds that each wait may take.",
        "each jr2 layer's own limit, 600 for Substrate and 300 for registration",
    ),
    "agentinfra_wait": Variable(
        "flag",
        (*_JR2, "jr2 teardown", *_INSTALL, "registration converge"),
        "Wait until everything is ready. When this is off, steps that need a running pod are skipped and reported.",
        "`true`",
    ),
    "agentinfra_adopt": Variable(
        "flag",
        (*_JR2_RESTORE, *_INSTALL, "registration converge"),
        "Take over existing objects that nobody has claimed, and unclaimed records that equal your documents.",
        "`false`",
    ),
    "agentinfra_skip_checks": Variable(
        "words",
        (*_JR2, *_INSTALL, "substrate status", "substrate rollback"),
        "The checks of the cluster to skip, and the components of Substrate not to wait for. Each draws a warning.",
        "`[]`",
        ("kubernetes_version", "pod_resources", "certificate_apis", *(f"substrate_{name}" for name in _COMPONENTS)),
    ),
    "agentinfra_accept_loss": Variable(
        "words",
        (*_JR2, "jr2 teardown", *_INSTALL, "substrate rollback", "substrate teardown", *_RESTORE),
        "The names of the losses that this run may cause, copied from the last line of a refusal. "
        "A name covers one occurrence.",
        "`[]`",
        added="0.2.0",
    ),
    "agentinfra_min_days": Variable(
        "number",
        ("jr2 status", "substrate status", "cluster status"),
        "Status fails if a certificate has fewer days left than this.",
        "it fails only once a certificate has expired",
        added="0.2.0",
    ),
    "agentinfra_plan_path": Variable(
        "text",
        _PLANNED,
        "A folder on the controller. For each host it gets a folder with `plan.md`, `plan.json` and `manifests.yml`, "
        "in which secrets are masked.",
        "no files",
        added="0.2.0",
    ),
    "agentinfra_expect_plan": Variable(
        "words",
        _PLANNED,
        "The digests of the approved plans, each as a run printed it after `Plan digest:`. Any other plan that would "
        "change something is refused, and so is an empty value.",
        "any plan is carried out",
        added="0.2.0",
    ),
    "agentinfra_fail_on_change": Variable(
        "flag",
        _PLANNED,
        "With `--check`, fail at the end of the playbook if anything would change. Without `--check` it is refused.",
        "`false`",
        added="0.2.0",
    ),
    "agentinfra_teardown": Variable(
        "words",
        ("jr2 teardown",),
        "The parts to remove. A teardown requires it.",
        choices=("jr2", "operator", "registration", "substrate"),
        playbooks=("teardown.yml",),
    ),
    "agentinfra_purge": Variable(
        "flag",
        ("jr2 teardown", "substrate teardown"),
        "Also delete jr2's volumes and keys, and its namespace if this collection made it. "
        "Substrate's data is always kept.",
        "`false`",
    ),
    "agentinfra_backup": Variable(
        "words",
        ("backup",),
        "The parts to back up or to restore. Both playbooks require it.",
        choices=("jr2", "substrate"),
        playbooks=("restore.yml",),
        added="0.2.0",
    ),
    "agentinfra_backup_path": Variable(
        "text",
        ("backup", *_RESTORE),
        "The archive to write or to read. A backup never overwrites a file. Both playbooks require it.",
        added="0.2.0",
    ),
    "agentinfra_backup_recipients": Variable(
        "words",
        ("backup",),
        "The age public keys to encrypt a backup to. Each one's private key can open it. A backup requires it.",
        added="0.2.0",
    ),
    "agentinfra_backup_identity": Variable(
        "text",
        _RESTORE,
        "The age private key to restore with, or the path of a file that holds it. A restore requires it.",
        added="0.2.0",
    ),
    "jr2_name": Variable(
        "text",
        (*_INSTANCE, "jr2 pack"),
        "The Instance's name. It is required when there is no folder or pack.",
        "`name` in the config, or else the folder's name",
    ),
    "jr2_namespace": Variable("text", _INSTANCE, "The Instance's namespace.", "`jr2_name`"),
    "jr2_version": Variable(
        "text", (*_INSTANCE, "jr2 pack", "jr2 kit_push"), "The version of jr2.", "`0.5.1`", ("0.5.1",)
    ),
    "jr2_kit_path": Variable(
        "text",
        (*_BUILD, "jr2 teardown"),
        "Where to read jr2's Kit: a folder that is laid out like `node_modules`, or that holds the two npm tarballs.",
        "the Instance's `node_modules`, or else what `npm pack` fetches",
    ),
    "jr2_instance_path": Variable(
        "text",
        (*_BUILD, "jr2 teardown"),
        "An Instance folder with its dependencies installed. Its `jr2.config.ts`, the config, gives the settings. "
        "Its images are built, and its Workflows are published.",
        "no folder is read",
    ),
    "jr2_env": Variable(
        "map",
        _BUILD,
        "The environment variables that `jr2.config.ts` reads, and those that hold git tokens. The values are secret.",
        "`{}`",
        added="0.2.0",
    ),
    "jr2_env_file": Variable(
        "text",
        _BUILD,
        "A `.env` file with more environment variables. Where both have one, `jr2_env` wins.",
        "no file is read, not even the folder's own",
        added="0.2.0",
    ),
    "jr2_registry": Variable(
        "text",
        _BUILD,
        "Where Sandbox images are pushed, such as `registry.example.com/team`.",
        "the config's `registry`",
        added="0.2.0",
    ),
    "jr2_platforms": Variable(
        "words",
        _BUILD,
        "The platforms that Sandbox images are built for.",
        "the config's `platforms`, or else those of the nodes",
        ("linux/amd64", "linux/arm64"),
        added="0.2.0",
    ),
    "jr2_builder": Variable(
        "text",
        _BUILD,
        "The program that builds images.",
        "the first that works",
        ("docker", "podman", "buildah"),
        added="0.2.0",
    ),
    "jr2_insecure_registries": Variable(
        "words",
        _BUILD,
        "The registries of Sandbox images, as `host:port`, to reach without verified TLS.",
        "`[]`",
        added="0.2.0",
    ),
    "jr2_sandbox_images": Variable(
        "map",
        _BUILD,
        "Sandbox images that are built elsewhere. Each is keyed by its build context's digest, or by `default`.",
        "they are built from the folder",
        options=(
            Option("*.ref", "text", "The image's reference."),
            Option("*.user", "text", "The user that the image runs as."),
        ),
    ),
    "jr2_workspaces": Variable(
        "list",
        _JR2,
        "The Workspaces, each with what it needs.",
        _WALKED,
        options=(
            Option("workflow", "text", "The name of its Workflow. It is required."),
            Option("route", "list", "The hops from the Workflow to it, each a name or a map.", keys=("inline",)),
            Option("models", "list", "The models of its Agents, each as `provider/model`."),
            Option("secrets", "list", "The names of the secrets that it uses."),
            Option("repos", "list", "The repositories that it binds."),
            Option("effects", "list", "Its Effects."),
            Option("effects.kind", "text", "What the Effect does.", choices=("push", "http", "command")),
            Option("effects.url", "text", "The URL that `http` calls, or the repository of a `push`."),
            Option("effects.secrets", "list", "The names of the secrets that `http` or `command` uses."),
            Option("effects.timeoutMs", "number", "The milliseconds that `http` may take.", "`30000`"),
            Option("effects.slot", "text", "The slot whose repository is pushed. A `push` requires it."),
            Option("effects.sign", "flag", "Sign what is pushed.", "`false`"),
            Option("effects.squash", "flag", "Squash what is pushed.", "`false`"),
        ),
    ),
    "jr2_menu_models": Variable(
        "list", _JR2, "The model of each Agent that has no Workspace, as `provider/model`.", _WALKED
    ),
    "jr2_effects": Variable(
        "list",
        _JR2,
        "The Effects that the Instance carries out outside a Workspace.",
        _WALKED,
        options=(
            Option("kind", "text", "What the Effect does.", choices=("http", "dispatch")),
            Option("url", "text", "The URL that it calls."),
            Option("secrets", "list", "The names of the secrets that it uses."),
            Option("timeoutMs", "number", "The milliseconds that it may take.", "`30000`"),
        ),
    ),
    "jr2_instance_harness": Variable(
        "flag", _JR2, "Run an Instance Harness even with no menu model, as a Chart can need.", "`false`"
    ),
    "jr2_assembly": Variable(
        "text",
        _JR2,
        "An archive from `jr2_pack.yml`, to publish in place of a folder.",
        "the folder is published, if there is one",
    ),
    "jr2_assembly_config": Variable(
        "map",
        _JR2,
        "What a pack knows of its `jr2.config.ts` and its images. `jr2_pack.yml` writes it.",
        "no pack is used",
    ),
    "jr2_secrets": Variable(
        "list",
        _JR2,
        "The Instance's secrets. They merge by name with those of the config.",
        "the config's `secrets`",
        options=(
            Option("name", "text", "The secret's name. It is required."),
            Option("value", "text", "The secret itself."),
            Option("valueFrom.secretKeyRef", "map", "The key of a Secret that holds it.", keys=("name", "key")),
            Option("hosts", "list", "The hosts that it may be sent to."),
            Option("headers", "list", "The headers that it may be sent in."),
            Option("paths", "list", "The paths that it may be sent to."),
        ),
    ),
    "jr2_harness": Variable(
        "map",
        _JR2,
        "The settings of the Harness, which runs Agents. They override those of the config key by key.",
        "the config's `harness`",
        options=(
            Option("provider", "map", "A model provider of your own."),
            Option("provider.id", "text", "Its name in `provider/model`. It is required."),
            Option("provider.api", "text", "Its protocol. It is required.", choices=("openai-completions",)),
            Option("provider.baseUrl", "text", "Its URL. It is required."),
            Option("provider.apiKey", "text", "Its key, which is secret."),
            Option("provider.contextWindow", "number", "The size of its models' context, in tokens."),
            Option("provider.maxTokens", "number", "The most tokens in an answer."),
            Option("provider.models.*", "map", "The limits of one model.", keys=_LIMITS),
            Option("catalog.*.baseUrl", "text", "Another URL for a built-in provider, such as a gateway."),
            Option("env", "list", "Environment variables, as in a container.", keys=("name", "value", "valueFrom")),
            Option("env.valueFrom.secretKeyRef", "map", "The key of a Secret.", keys=_KEY_REF),
            Option("env.valueFrom.configMapKeyRef", "map", "The key of a ConfigMap.", keys=_KEY_REF),
            Option("env.valueFrom.fieldRef", "map", "A field of the pod.", keys=("fieldPath", "apiVersion")),
            Option(
                "env.valueFrom.resourceFieldRef", "map", "A resource.", keys=("resource", "containerName", "divisor")
            ),
            Option("envFrom", "list", "Sources of environment variables, as in a container."),
            Option("envFrom.prefix", "text", "What to put before each name."),
            Option("envFrom.secretRef", "map", "A whole Secret.", keys=("name", "optional")),
            Option("envFrom.configMapRef", "map", "A whole ConfigMap.", keys=("name", "optional")),
        ),
    ),
    "jr2_sandbox": Variable(
        "map",
        _JR2,
        "Where Sandboxes run, and how large they are. It overrides the config key by key.",
        "the config's `sandbox`",
        options=(
            Option("nodeSelector", "map", "The labels of the nodes that they run on."),
            Option("tolerations", "list", "Their tolerations, as in a pod.", keys=_TOLERATION),
            Option("resources.limits", "map", "Their limits.", keys=("memory", "cpu")),
        ),
    ),
    "jr2_git_credentials": Variable(
        "list",
        _JR2,
        "The credentials for git repositories.",
        "the config's `git.credentials`",
        options=(
            Option("match", "text", "The repositories that it is for, or `*` for all. It is required."),
            Option("token", "text", "The name of the environment variable that holds a token."),
            Option("tokenValue", "text", "The token itself, which is secret."),
            Option("sshKey", "text", "The name of the Secret that holds an SSH key."),
            Option("push", "map", "One other credential, for pushes.", keys=("token", "tokenValue", "sshKey")),
            Option("sign", "map", "The signer, with its key's Secret.", keys=("sshKey", "gpgKey", "name", "email")),
            Option("committer", "map", "Who commits.", keys=("name", "email")),
        ),
    ),
    "jr2_priority_classes": Variable(
        "map",
        _JR2,
        "Existing PriorityClasses to use in place of jr2's own.",
        "the config's `priorityClasses`",
        options=(
            Option("control", "text", "The class of jr2's own pods.", "`jr2-control`"),
            Option("sandbox", "text", "The class of Sandboxes.", "`jr2-sandbox`"),
        ),
    ),
    "jr2_ca_bundle": Variable(
        "text", _JR2, "More CAs to trust, as PEM text.", "the file that the config's `harness.caBundle` names"
    ),
    "jr2_kit_registry": Variable(
        "text",
        (*_VOLUME_PODS, "jr2 kit_push"),
        "A mirror of the Kit's images and the Custodian's.",
        "the config's `kitRegistry`",
    ),
    "jr2_kit_images": Variable(
        "map",
        (*_VOLUME_PODS, "jr2 kit_push"),
        "Whole references, such as ones with a digest, to use in place of the Kit's images.",
        "the Kit's images, from `jr2_kit_registry` if that is set",
        options=(
            Option("orchestrator", "text", "The Orchestrator's image."),
            Option("harness", "text", "The image of the Instance Harness, the Effector, check pods and new Sandboxes."),
            Option("operator", "text", "The image of the operator and the repo cache."),
        ),
        added="0.2.0",
    ),
    "jr2_custodian_image": Variable(
        "text", (*_JR2, "jr2 kit_push"), "The Envoy image that the Custodian runs.", "the one that jr2 pins"
    ),
    "jr2_operator_manage": Variable(
        "flag",
        (*_JR2, "jr2 status"),
        "Install and upgrade the operator.",
        "the config's `operator.manage`, or else `true`",
    ),
    "jr2_provider_preflight": Variable("flag", _JR2, "Check model keys before they reach a running pod.", "`true`"),
    "jr2_storage_class": Variable(
        "text",
        _JR2_RESTORE,
        "The storage class of both volumes.",
        "what a claim already has, or else the cluster's default",
    ),
    "jr2_storage_size": Variable(
        "text", _JR2_RESTORE, "The size of both volumes.", "what a claim already has, or else `1Gi`"
    ),
    "jr2_image_pull_secrets": Variable(
        "words",
        _VOLUME_PODS,
        "The names of pull Secrets, for jr2's pods and the namespace's default ServiceAccount.",
        "`[]`",
        options=(Option("name", "text", "The name, where an entry is a map as in a pod."),),
    ),
    "jr2_namespace_labels": Variable(
        "map", _JR2_RESTORE, "Labels for the namespace, such as its Pod Security level.", "`{}`"
    ),
    "jr2_resources": Variable(
        "map",
        _VOLUME_PODS,
        "The resources of each workload's main container. They override jr2's own amount by amount.",
        "jr2's own",
        options=(
            Option("orchestrator", "map", "The Orchestrator's.", keys=_SIDES),
            Option("instance_harness", "map", "The Instance Harness's.", keys=_SIDES),
            Option("effector", "map", "The Instance Effector's.", keys=_SIDES),
            Option("repo_cache", "map", "The repo cache's.", keys=_SIDES),
        ),
        added="0.2.0",
    ),
    "jr2_placement": Variable(
        "map",
        _VOLUME_PODS,
        "Where the Orchestrator, the Instance Harness and the Instance Effector run.",
        "any node without a taint",
        options=(
            Option("nodeSelector", "map", "The labels of the nodes that they run on."),
            Option("tolerations", "list", "Their tolerations, as in a pod.", keys=_TOLERATION),
            Option(
                "affinity",
                "map",
                "Their affinity, as in a pod.",
                keys=("nodeAffinity", "podAffinity", "podAntiAffinity"),
            ),
        ),
        added="0.2.0",
    ),
    "jr2_patches": Variable(
        "list", _VOLUME_PODS, "Changes to make to the objects of the Instance.", "`[]`", options=_PATCH, added="0.2.0"
    ),
    "jr2_token_rotation": Variable(
        "text",
        _JR2,
        "Any text, such as a date. Each new value replaces the Instance token and the publish token once.",
        "no rotation",
        added="0.2.0",
    ),
    "jr2_signing_key_rotation": Variable(
        "text",
        _JR2,
        "Any text, such as a date. Each new value replaces the signing key once. "
        "That cuts off running Sandboxes, which takes `agentinfra_accept_loss`.",
        "no rotation",
        added="0.2.0",
    ),
    "jr2_held_ca_rotation": Variable(
        "text",
        _JR2,
        "Any text, such as a date. Each new value replaces the held CA and its leaves once.",
        "no rotation",
    ),
    "jr2_force_rotation": Variable(
        "flag", _JR2, "Rotate the held CA even while Sandboxes that trust it run.", "`false`"
    ),
    "jr2_force_teardown": Variable(
        "flag", ("jr2 teardown",), "Tear down even while Sandboxes run, and delete them.", "`false`"
    ),
    "jr2_pack_path": Variable("text", ("jr2 pack",), "The folder that the pack is written to. Packing requires it."),
    "jr2_kit_source_registry": Variable(
        "text", ("jr2 kit_push",), "Where the Kit's images are copied from.", "upstream's registries"
    ),
    "jr2_kit_push_authfile": Variable("text", ("jr2 kit_push",), "The file of registry logins.", "skopeo's own"),
    "jr2_kit_push_insecure_registries": Variable(
        "words", ("jr2 kit_push",), "The registries, as `host:port`, that skopeo reaches without verified TLS.", "`[]`"
    ),
    "substrate_install": Variable(
        "flag",
        ("registration converge",),
        "Have `site.yml` install Substrate, and `status.yml` report on it.",
        "`false`",
        playbooks=("site.yml", "status.yml"),
    ),
    "substrate_source": Variable(
        "text",
        (*_INSTALL, *_RECORDS),
        "Where to read Substrate's manifests and protos: a git URL, or a local repository, bare or not.",
        "upstream's GitHub repository",
    ),
    "substrate_commit": Variable(
        "text",
        (*_INSTALL, "substrate status", *_RECORDS),
        "The commit of Substrate to install, or that the installed one was built from.",
        "the commit that this collection pins",
    ),
    "substrate_tree": Variable(
        "text",
        (*_INSTALL, *_RECORDS),
        "The git tree of that commit, as `git rev-parse 'COMMIT^{tree}'` prints it. "
        "Any commit but the pinned one requires it.",
        "the pinned tree",
    ),
    "substrate_version": Variable(
        "text",
        (*_INSTALL, "substrate status"),
        "A name for the version, which nodes get as the label `ate.dev/substrate-version`.",
        "the commit's first 12 digits",
    ),
    "substrate_images": Variable(
        "map",
        _INSTALL,
        "The images, each as a reference with a digest. A key is upstream's name for an image, such as `ateapi`, "
        "or a third party's, such as `postgres`. An install requires it.",
    ),
    "substrate_image_pull_secrets": Variable(
        "words",
        _INSTALL,
        "The names of pull Secrets, for every pod of the install and the default ServiceAccount of each pool's "
        "namespace. A missing one draws a warning.",
        "`[]`",
        options=(Option("name", "text", "The name, where an entry is a map as in a pod."),),
        added="0.2.0",
    ),
    "substrate_database": Variable(
        "map",
        _INSTALL,
        "Substrate's PostgreSQL. It is external if `url` is given.",
        "the bundled one",
        options=(
            Option("url", "text", "The connection string of an external database, which is secret."),
            Option(
                "serverCa",
                "text",
                "The CAs of an external database, as PEM text. The API server sees them at "
                "`/run/postgres-server-ca/server-ca.pem`.",
            ),
            Option("schema", "text", "The schema that holds the tables.", "`public`"),
            Option(
                "size",
                "text",
                "The size of the bundled database's volume, which cannot be changed later.",
                "upstream's 500Gi",
            ),
            Option("storageClass", "text", "The storage class of that volume.", "the cluster's default"),
            Option("resources", "map", "The bundled database's resources.", "upstream's", keys=("requests", "limits")),
        ),
    ),
    "substrate_snapshots": Variable(
        "map",
        _INSTALL,
        "The object storage that holds the snapshots of suspended actors. Each template names its own bucket.",
        "Google Cloud Storage, with no credentials",
        options=(
            Option("backend", "text", "The kind of storage.", "`gcs`", ("gcs", "s3")),
            Option("credentialsJson", "text", "The credentials for `gcs`, which are secret."),
            Option("region", "text", "The region, which `s3` requires."),
            Option("endpoint", "text", "The URL of the service, for `s3`."),
            Option("pathStyle", "flag", "Put the bucket's name in the path, for `s3`.", "`false`"),
            Option("accessKeyId", "text", "The ID of the key for `s3`, which is secret."),
            Option("secretAccessKey", "text", "The key for `s3`, which is secret."),
            Option(
                "secretName",
                "text",
                "An existing Secret to use in place of credentials. It has `credentials.json`, or "
                "`AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`.",
            ),
            Option("serviceAccountAnnotations", "map", "Annotations for a workload identity, in place of credentials."),
        ),
    ),
    "substrate_node_selector": Variable(
        "map", _INSTALL, "The labels of the nodes that run Substrate's node agent and its workers.", "all Linux nodes"
    ),
    "substrate_worker_pools": Variable(
        "list",
        _INSTALL,
        "The pools of workers. A worker is a pod that runs actors.",
        "`[]`",
        options=(
            Option("name", "text", "The pool's name. It is required."),
            Option("namespace", "text", "Its namespace. It is required."),
            Option("labels", "map", "Its labels, by which a template selects it."),
            Option("replicas", "number", "How many workers it has.", "1 at first, and then its live count"),
            Option("sandboxClass", "text", "Its kind of sandbox.", "`gvisor`", ("gvisor", "microvm")),
            Option("template", "map", "Its pods' settings, with any key that upstream's WorkerPool takes."),
            Option("template.resources", "map", "Each worker's resources.", keys=("requests", "limits")),
        ),
    ),
    "substrate_sandbox_configs": Variable(
        "list",
        _INSTALL,
        "SandboxConfigs to make beside upstream's default one. Each names the files that a kind of sandbox needs.",
        "`[]`",
        options=(
            Option("name", "text", "The config's name. It is required."),
            Option("spec", "map", "Its `spec`, in upstream's shape. It is required."),
        ),
    ),
    "substrate_exclude": Variable("words", _INSTALL, "The names of upstream's manifest files to leave out.", "`[]`"),
    "substrate_patches": Variable(
        "list",
        _INSTALL,
        "Changes to make to the objects of the install.",
        "`[]`",
        options=_PATCH,
    ),
    "substrate_atespaces": Variable(
        "words",
        (*_INSTALL, "registration converge"),
        "The atespaces, which are Substrate's own namespaces, to make if they are missing. They are never deleted.",
        "`[]`",
    ),
    "substrate_token_issuer": Variable(
        "text", _INSTALL, "The issuer of the cluster's service account tokens.", "the one that the cluster publishes"
    ),
    "substrate_jwt_providers": Variable(
        "list",
        _INSTALL,
        "Login providers beside the cluster's own. Whoever has a token of one can use all of Substrate's API.",
        "`[]`",
        options=(
            Option("name", "text", "A name of your choice, other than `kubernetes`. It is required."),
            Option("issuer", "text", "The HTTPS URL that its tokens have as `iss`. It is required."),
            Option("audiences", "words", "A token must be for one of these. It is required."),
            Option("certificateAuthorityFile", "text", "The issuer's CAs, as a path in the API server's pod."),
            Option("discoveryTokenFile", "text", "A token for reading the issuer's keys, as a path in that pod."),
        ),
        added="0.2.0",
    ),
    "substrate_telemetry_endpoint": Variable(
        "text",
        _INSTALL,
        "The OTLP collector for traces and metrics, such as `http://HOST:4317`. The word `default` goes back to "
        "upstream's. A change replaces every worker.",
        "upstream's, which is GKE's managed collector",
        added="0.2.0",
    ),
    "substrate_network_policy": Variable(
        "flag", _INSTALL, "Let only Substrate's API server reach the bundled PostgreSQL.", "`true`"
    ),
    "substrate_key_rotation": Variable(
        "text",
        _INSTALL,
        "Any text, such as a date. On each new value, `site.yml` renews Substrate's three root certificates once, "
        "with no outage.",
        "no renewal",
        added="0.2.0",
    ),
    "substrate_verify_assets": Variable(
        "flag",
        (*_INSTALL, "substrate status"),
        "Check the sandbox assets on every node, even if nothing has changed.",
        "`false`",
    ),
    "substrate_allow_incompatible": Variable(
        "words",
        ("substrate converge", *_MOVE),
        "The differences between two versions to accept, by the names that a refusal gives them.",
        "`[]`",
    ),
    "substrate_drain_tasks": Variable(
        "text",
        _MOVE,
        "A tasks file that asks your application to suspend actors. It is included for each drained node with some, "
        "with `substrate_drain_node` and `substrate_drain_actors` set.",
        "the run only waits for the actors",
    ),
    "substrate_drain_timeout": Variable(
        "number",
        _MOVE,
        "The seconds to wait until one node's actors are suspended.",
        "`agentinfra_timeout`, or else 1800",
    ),
    "substrate_retire": Variable(
        "flag",
        ("substrate upgrade",),
        "In place of an upgrade, remove what the last upgrade kept of the old version for a rollback.",
        "`false`",
    ),
    "registration_owner": Variable(
        "text",
        _RECORDS,
        "A lasting name for whoever owns the records, such as a team. It is required once anything is listed.",
    ),
    "registration_actor_templates": Variable(
        "text or list",
        _LISTED,
        "The ActorTemplates that `kubectl ate create actor-template` takes, as maps or as YAML text. "
        "`[]` removes those that may go.",
        "the owner's templates are left alone",
    ),
    "registration_ax": Variable(
        "text or list",
        _LISTED,
        "The Workspaces, Gateways and Models that `ax apply` takes, as maps or as YAML text. `[]` removes them.",
        "the owner's AX records are left alone",
    ),
    "registration_substrate_endpoint": Variable(
        "text", _RECORDS, "The address of Substrate's API, as `host:port`.", "a port-forward"
    ),
    "registration_ax_endpoint": Variable("text", _AX, "The address of AX's API, as `host:port`.", "a port-forward"),
    "registration_ax_source": Variable(
        "text", _AX, "Where to read AX's protos: a git URL or a local repository.", "upstream's GitHub repository"
    ),
    "registration_ax_commit": Variable("text", _AX, "The commit that AX's server was built from.", "that of v0.3.0"),
    "registration_ax_tree": Variable("text", _AX, "The git tree of AX's commit.", "only the commit is checked"),
}

# What our own tasks register, set or publish. A test derives the same set from the YAML.
OUTPUTS = {
    "agentinfra_results",
    "agentinfra_backup_result",
    "agentinfra_plan_digests",
    "jr2_result",
    "jr2_status",
    "jr2_teardown_result",
    "jr2_restore_result",
    "jr2_pack_result",
    "jr2_kit_push_result",
    "substrate_result",
    "substrate_status",
    "substrate_teardown_result",
    "substrate_move",
    "substrate_restore_result",
    "substrate_blockers",
    "substrate_drain_node",
    "substrate_drain_actors",
    "registration_result",
    "registration_status",
    "registration_teardown_result",
}

JR2_CREDENTIALS = ("jr2_secrets", "jr2_harness", "jr2_git_credentials")
JR2_WALKED = ("jr2_workspaces", "jr2_menu_models", "jr2_effects")
# Where a config can come from. Status and teardown resolve these only when they need something of it.
JR2_CONFIG = ("jr2_instance_path", "jr2_assembly", "jr2_assembly_config", "jr2_env_file")


def names_read_by(*verbs: Verb) -> tuple[str, ...]:
    return tuple(name for name, variable in VARIABLES.items() if any(verb in variable.read_by for verb in verbs))
