# The public names of the releases f1d13d3 and ac73e94. Each of `names` is in each place of `in`.
# Add to this at a release, and remove nothing.
---
- in: [kube group]
  names: [actor_template, actor_template_info, apply, ax_gateway, ax_gateway_info, ax_model, ax_model_info,
    ax_workspace, ax_workspace_info, jr2_converge, jr2_status_info, jr2_teardown, readiness_info, registration_converge,
    registration_status_info, registration_teardown, substrate_converge, substrate_move, substrate_status_info,
    substrate_teardown]
- in: [actor_template options]
  names: [delete_golden_snapshot]
- in: [actor_template options, actor_template_info options, apply options, ax_gateway options, ax_gateway_info options,
    ax_model options, ax_model_info options, ax_workspace options, ax_workspace_info options]
  names: [name]
- in: [actor_template options, actor_template_info options, apply options, ax_gateway options, ax_gateway_info options,
    ax_model options, ax_model_info options, ax_workspace options, ax_workspace_info options, jr2_converge options,
    jr2_status_info options, jr2_teardown options, readiness_info options, registration_converge options,
    registration_status_info options, registration_teardown options, substrate_converge options, substrate_move options,
    substrate_status_info options, substrate_teardown options]
  names: [api_key, ca_cert, cert_file, client_cert, client_key, context, host, impersonate_groups, impersonate_user,
    key_file, kubeconfig, no_proxy, password, persist_config, proxy, proxy_headers, proxy_headers.basic_auth,
    proxy_headers.proxy_basic_auth, proxy_headers.user_agent, ssl_ca_cert, username, validate_certs, verify_ssl]
- in: [actor_template options, actor_template_info options, apply options, ax_gateway options, ax_gateway_info options,
    ax_model options, ax_model_info options, ax_workspace options, ax_workspace_info options, readiness_info options]
  names: [cluster_uid, timeout]
- in: [actor_template options, actor_template_info options, ax_gateway options, ax_gateway_info options,
    ax_model options, ax_model_info options, ax_workspace options, ax_workspace_info options]
  names: [atespace, commit, endpoint, source, tree]
- in: [actor_template options, apply options, ax_gateway options, ax_model options, ax_workspace options]
  names: [adopt, owner, state, state=absent, state=present]
- in: [actor_template options, apply options, ax_gateway options, ax_model options, ax_workspace options,
    readiness_info options, substrate_status_info options]
  names: [wait]
- in: [actor_template options, ax_gateway options, ax_model options, ax_workspace options]
  names: [definition]
- in: [apply options]
  names: [inventory_namespace]
- in: [apply options, readiness_info options]
  names: [namespace, objects, readiness]
- in: [jr2_converge options]
  names: [run, step=assembly, step=effector, step=finish, step=held_pki, step=instance_harness, step=operator,
    step=orchestrator, step=plan, step=priority_classes, step=provider_preflight]
- in: [jr2_converge options, jr2_kit_push options, jr2_pack options, jr2_status_info options, jr2_teardown options,
    registration_converge options, registration_status_info options, registration_teardown options,
    substrate_converge options, substrate_move options, substrate_status_info options, substrate_teardown options]
  names: [controller, variables]
- in: [jr2_converge options, registration_converge options]
  names: [step]
- in: [registration_converge options]
  names: [step=check, step=converge]
- in: [substrate_move options]
  names: [direction, direction=rollback, direction=upgrade, drained, hand_over]
- in: [substrate_status_info options]
  names: [components, components=api, components=atelet, components=controller, components=database,
    components=definitions, components=egress, components=keys, components=migration, components=others,
    components=pools, components=router, components=sandbox, components=signer]
- in: [substrate_teardown options]
  names: [refuse_only]
- in: [checkout playbooks, playbooks]
  names: [jr2_kit_push, jr2_pack, site, status, substrate_rollback, substrate_upgrade, teardown]
- in: [assembly registers, effector registers, held_pki registers, instance_harness registers, jr2 registers,
    operator registers, orchestrator registers, priority_classes registers, provider_preflight registers]
  names: [jr2_result]
- in: [jr2 registers]
  names: [jr2_kit_push_result, jr2_pack_result, jr2_status, jr2_teardown_result]
- in: [registration registers]
  names: [registration_result, registration_status, registration_teardown_result]
- in: [substrate registers]
  names: [substrate_move, substrate_result, substrate_status, substrate_teardown_result]
- in: [actor_template results, actor_template_info results, ax_gateway results, ax_gateway_info results,
    ax_model results, ax_model_info results, ax_workspace results, ax_workspace_info results,
    registration_converge results, registration_status_info results, registration_teardown results]
  names: [protos]
- in: [actor_template results, actor_template_info results, ax_gateway results, ax_gateway_info results,
    ax_model results, ax_model_info results, ax_workspace results, ax_workspace_info results,
    registration_converge results, registration_teardown results, substrate_move results]
  names: [records]
- in: [actor_template results, apply results, ax_gateway results, ax_model results, ax_workspace results,
    registration_converge results]
  names: [readiness]
- in: [actor_template results, ax_gateway results, ax_model results, ax_workspace results]
  names: [digest]
- in: [actor_template results, ax_gateway results, ax_model results, ax_workspace results, jr2_teardown results,
    registration_converge results, registration_teardown results, substrate_teardown results]
  names: [kept]
- in: [actor_template results, ax_gateway results, ax_model results, ax_workspace results,
    registration_converge results]
  names: [undone]
- in: [apply results, jr2_converge results, jr2_teardown results, readiness_info results, substrate_converge results,
    substrate_move results, substrate_teardown results]
  names: [objects]
- in: [apply results, jr2_converge results, readiness_info results]
  names: [server]
- in: [jr2_converge results]
  names: [any_changed, changes, deploy_keys, run, skipped_steps]
- in: [jr2_converge results, jr2_pack results]
  names: [built_images]
- in: [jr2_converge results, jr2_pack results, jr2_status_info results]
  names: [assembly]
- in: [jr2_converge results, jr2_status_info results, jr2_teardown results]
  names: [instance]
- in: [jr2_converge results, substrate_move results]
  names: [plan]
- in: [jr2_kit_push results]
  names: [copies, images, registry]
- in: [jr2_kit_push results, substrate_converge results]
  names: [version]
- in: [jr2_pack results]
  names: [vars_file]
- in: [jr2_status_info results, readiness_info results, registration_status_info results, substrate_status_info results]
  names: [ready]
- in: [jr2_status_info results, registration_status_info results, substrate_converge results,
    substrate_status_info results]
  names: [components]
- in: [jr2_teardown results]
  names: [parts]
- in: [substrate_converge results, substrate_move results, substrate_status_info results]
  names: [node_label]
- in: [substrate_converge results, substrate_move results, substrate_teardown results]
  names: [blockers]
- in: [substrate_move results]
  names: [drain]
- in: [substrate_teardown results]
  names: [revoked]
- in: [assembly tasks_from, effector tasks_from, held_pki tasks_from, instance_harness tasks_from, jr2 tasks_from,
    operator tasks_from, orchestrator tasks_from, priority_classes tasks_from, provider_preflight tasks_from,
    registration tasks_from, substrate tasks_from]
  names: [main]
- in: [jr2 tasks_from]
  names: [kit_push, pack]
- in: [jr2 tasks_from, registration tasks_from, substrate tasks_from]
  names: [status, teardown]
- in: [registration tasks_from]
  names: [check]
- in: [substrate tasks_from]
  names: [rollback, upgrade]
- in: [assembly variables, effector variables, held_pki variables, instance_harness variables, jr2 variables,
    operator variables, orchestrator variables, priority_classes variables, provider_preflight variables]
  names: [jr2_name]
- in: [assembly variables, jr2 variables]
  names: [jr2_assembly, jr2_instance_path]
- in: [effector variables, jr2 variables]
  names: [jr2_effects]
- in: [held_pki variables, jr2 variables]
  names: [jr2_ca_bundle, jr2_force_rotation, jr2_held_ca_rotation]
- in: [instance_harness variables, jr2 variables]
  names: [jr2_instance_harness, jr2_menu_models]
- in: [jr2 variables]
  names: [agentinfra_teardown, jr2_assembly_config, jr2_builder, jr2_custodian_image, jr2_env, jr2_env_file,
    jr2_force_teardown, jr2_git_credentials, jr2_harness, jr2_image_pull_secrets, jr2_insecure_registries,
    jr2_kit_push_authfile, jr2_kit_push_insecure_registries, jr2_kit_registry, jr2_kit_source_registry, jr2_namespace,
    jr2_namespace_labels, jr2_pack_path, jr2_platforms, jr2_registry, jr2_sandbox, jr2_sandbox_images, jr2_secrets,
    jr2_version]
- in: [jr2 variables, operator variables]
  names: [jr2_kit_path, jr2_operator_manage]
- in: [jr2 variables, orchestrator variables]
  names: [jr2_storage_class, jr2_storage_size, jr2_workspaces]
- in: [jr2 variables, priority_classes variables]
  names: [jr2_priority_classes]
- in: [jr2 variables, provider_preflight variables]
  names: [jr2_provider_preflight]
- in: [jr2 variables, registration variables, substrate variables]
  names: [agentinfra_adopt, agentinfra_cluster_uid, agentinfra_context, agentinfra_kubeconfig, agentinfra_timeout,
    agentinfra_wait]
- in: [jr2 variables, substrate variables]
  names: [agentinfra_purge, agentinfra_skip_checks]
- in: [registration variables]
  names: [registration_actor_templates, registration_ax, registration_owner, registration_substrate_endpoint,
    substrate_install]
- in: [registration variables, substrate variables]
  names: [registration_ax_commit, registration_ax_endpoint, registration_ax_source, registration_ax_tree,
    substrate_atespaces, substrate_commit, substrate_source, substrate_tree]
- in: [substrate variables]
  names: [substrate_allow_incompatible, substrate_database, substrate_drain_tasks, substrate_drain_timeout,
    substrate_exclude, substrate_images, substrate_network_policy, substrate_node_selector, substrate_patches,
    substrate_retire, substrate_sandbox_configs, substrate_snapshots, substrate_token_issuer, substrate_verify_assets,
    substrate_version, substrate_worker_pools]
