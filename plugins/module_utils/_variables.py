"""The names of the variables that roles read. A test holds the roles' argument specs to these lists."""

from __future__ import annotations

CLUSTER = ("agentinfra_kubeconfig", "agentinfra_context", "agentinfra_cluster_uid", "agentinfra_timeout")
CONVERGE = (*CLUSTER, "agentinfra_wait", "agentinfra_adopt", "agentinfra_skip_checks")
TEARDOWN = (*CLUSTER, "agentinfra_wait", "agentinfra_teardown", "agentinfra_purge")

JR2_IDENTITY = ("jr2_name", "jr2_namespace", "jr2_version")
JR2_KIT = ("jr2_kit_path", "jr2_instance_path")
JR2_WALKED = ("jr2_workspaces", "jr2_menu_models", "jr2_effects")
JR2_CONVERGE = (
    *JR2_IDENTITY,
    *JR2_KIT,
    *JR2_WALKED,
    *("jr2_instance_harness", "jr2_assembly", "jr2_assembly_config"),
    *("jr2_secrets", "jr2_harness", "jr2_sandbox", "jr2_git_credentials", "jr2_priority_classes", "jr2_ca_bundle"),
    *("jr2_kit_registry", "jr2_custodian_image", "jr2_sandbox_images", "jr2_operator_manage", "jr2_provider_preflight"),
    *("jr2_storage_class", "jr2_storage_size", "jr2_image_pull_secrets", "jr2_namespace_labels"),
    *("jr2_held_ca_rotation", "jr2_force_rotation"),
)
JR2_TEARDOWN = (*JR2_IDENTITY, *JR2_KIT, "jr2_force_teardown")
JR2_PACK = (*JR2_KIT, "jr2_version", "jr2_pack_path")
JR2_KIT_PUSH = (
    *("jr2_version", "jr2_kit_registry", "jr2_kit_source_registry", "jr2_custodian_image"),
    *("jr2_kit_push_authfile", "jr2_kit_push_insecure_registries"),
)
