"""The names of the variables that roles read. A test holds the roles' argument specs to these lists."""

from __future__ import annotations

CLUSTER = ("agentinfra_kubeconfig", "agentinfra_context", "agentinfra_cluster_uid", "agentinfra_timeout")
CONVERGE = (*CLUSTER, "agentinfra_wait", "agentinfra_adopt", "agentinfra_skip_checks")
TEARDOWN = (*CLUSTER, "agentinfra_wait", "agentinfra_teardown", "agentinfra_purge")

JR2_IDENTITY = ("jr2_name", "jr2_namespace", "jr2_version")
JR2_CREDENTIALS = ("jr2_secrets", "jr2_harness", "jr2_git_credentials")
JR2_VALUES = ("jr2_env", "jr2_env_file")
# Where a config can come from, with the Instance's name in it.
JR2_CONFIG = ("jr2_instance_path", "jr2_assembly", "jr2_assembly_config", "jr2_env_file")
JR2_IMAGES = ("jr2_sandbox_images", "jr2_registry", "jr2_platforms", "jr2_builder", "jr2_insecure_registries")
JR2_KIT = ("jr2_kit_path", "jr2_instance_path")
JR2_WALKED = ("jr2_workspaces", "jr2_menu_models", "jr2_effects")
JR2_CONVERGE = (
    *JR2_IDENTITY,
    *JR2_KIT,
    *JR2_WALKED,
    *JR2_VALUES,
    *JR2_IMAGES,
    *("jr2_instance_harness", "jr2_assembly", "jr2_assembly_config"),
    *JR2_CREDENTIALS,
    *("jr2_sandbox", "jr2_priority_classes", "jr2_ca_bundle"),
    *("jr2_kit_registry", "jr2_custodian_image", "jr2_operator_manage", "jr2_provider_preflight"),
    *("jr2_storage_class", "jr2_storage_size", "jr2_image_pull_secrets", "jr2_namespace_labels"),
    *("jr2_held_ca_rotation", "jr2_force_rotation"),
)
JR2_TEARDOWN = (*JR2_IDENTITY, *JR2_KIT, "jr2_force_teardown")
JR2_PACK = (*JR2_KIT, *JR2_VALUES, *JR2_IMAGES, "jr2_name", "jr2_version", "jr2_pack_path")
JR2_KIT_PUSH = (
    *("jr2_version", "jr2_kit_registry", "jr2_kit_source_registry", "jr2_custodian_image"),
    *("jr2_kit_push_authfile", "jr2_kit_push_insecure_registries"),
)

SUBSTRATE_PIN = ("substrate_source", "substrate_commit", "substrate_tree")
SUBSTRATE_CONVERGE = (
    *SUBSTRATE_PIN,
    *("substrate_version", "substrate_images", "substrate_database", "substrate_snapshots", "substrate_node_selector"),
    *("substrate_worker_pools", "substrate_sandbox_configs", "substrate_exclude", "substrate_patches"),
    *("substrate_atespaces", "substrate_token_issuer", "substrate_network_policy", "substrate_verify_assets"),
    "substrate_allow_incompatible",
)
SUBSTRATE_STATUS = ("substrate_commit", "substrate_version", "substrate_verify_assets")
SUBSTRATE_ROLLBACK = (
    *("substrate_drain_tasks", "substrate_drain_timeout", "substrate_allow_incompatible"),
    *("registration_ax_source", "registration_ax_commit", "registration_ax_tree", "registration_ax_endpoint"),
)
SUBSTRATE_UPGRADE = (*SUBSTRATE_CONVERGE, "substrate_drain_tasks", "substrate_drain_timeout", "substrate_retire")

REGISTRATION_TEARDOWN = (
    *SUBSTRATE_PIN,
    *("registration_owner", "registration_substrate_endpoint", "registration_ax_endpoint"),
    *("registration_ax_source", "registration_ax_commit", "registration_ax_tree"),
)
REGISTRATION_STATUS = (*REGISTRATION_TEARDOWN, "registration_actor_templates", "registration_ax")
REGISTRATION_CONVERGE = (*REGISTRATION_STATUS, "substrate_install", "substrate_atespaces")
