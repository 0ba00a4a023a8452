"""Refuses to remove something only because its variable was left out."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ..._core.variables import JR2_CREDENTIALS
from ..._kube.objects import dig
from ..inputs.model_keys import PROVIDERS, provider_of_model
from ..inputs.placement import Placement
from ..inputs.settings import Settings
from ..keys.tokens import Keys
from ..live.belongings import belongings
from ..live.observation import HARNESS_BY_FLAG, Observation
from ..upstream import release


def forgotten_variables(settings: Settings, placement: Placement, seen: Observation) -> Iterator[str]:
    live = {ref.name for ref in belongings(seen) if seen.objects.get(ref)}
    files = dig(seen.named("ConfigMap", release.HELD_CONFIG), "data") or {}
    # Before 0.5 all pods shared one manifest.
    manifests = [files.get(name) for key in placement.pods for name in (f"held-{key}.json", "held.json")]
    held = {name for manifest in manifests for name in _held_names(manifest)}
    git_secrets = {name for name in live if name.startswith("jr2-git-")} if settings.sandboxed else set()
    has_git = bool(git_secrets) or (settings.sandboxed and bool(old_git_tokens(seen)))
    loses_harness = bool({release.HARNESS, release.HARNESS_CLAIM} & live) and not settings.needs.instance_harness
    has_workspaces = release.REPO_CACHE in live or any(key.startswith("held-ws-") for key in files)
    harness = "an Instance Harness, whose conversations would be deleted"
    for variable, at_stake, what, empty in (
        ("jr2_menu_models", loses_harness, harness, "[]"),
        ("jr2_instance_harness", loses_harness and HARNESS_BY_FLAG in seen.inventory.notes, harness, "false"),
        ("jr2_workspaces", has_workspaces, "Workspaces", "[]"),
        ("jr2_effects", release.EFFECTOR in live, "an Instance Effector", "[]"),
        ("jr2_secrets", bool(held - {release.PROVIDER_KEY}), "held secrets", "[]"),
        ("jr2_harness", release.PROVIDER_KEY in held, "a provider's key", "{}"),
        ("jr2_git_credentials", has_git, "git credentials", "[]"),
    ):
        if at_stake and variable in settings.unset and not (settings.has_config and variable in JR2_CREDENTIALS):
            yield f"{variable}: is unset, but the Instance has {what}. Set it, or set it to {empty} to remove that"
    if settings.has_config:
        yield from _keys_of_running_models(settings, placement, files)
    yield from _unset_tokens(settings, seen, git_secrets)


def _keys_of_running_models(settings: Settings, placement: Placement, files: dict[str, str]) -> Iterator[str]:
    """A config can list a key only while its variable is set, so a forgotten jr2_env looks like a removal."""
    for key, pod in placement.pods.items():
        stored = {name for file in (f"held-{key}.json", "held.json") for name in _held_names(files.get(file))}
        for provider in dict.fromkeys(map(provider_of_model, pod.models)):
            names = set(PROVIDERS[provider].keys) if provider in PROVIDERS else {release.PROVIDER_KEY}
            variable = "jr2_secrets" if provider in PROVIDERS else "jr2_harness"
            is_kept = any(secret.name in names for secret in pod.secrets)
            if names & stored and not is_kept and variable in settings.unset:
                consent = "jr2_secrets to what remains" if provider in PROVIDERS else "jr2_harness.provider.id"
                yield (
                    f"jr2.config.ts gives no {' or '.join(sorted(names & stored))}, which the Instance holds for its "
                    f"{provider} models. Give its value in jr2_env or {variable}. If those models need no key any "
                    f"more, remove it from the config, and say so for one run by setting {consent}"
                )


def old_git_tokens(seen: Observation) -> set[str]:
    """The keys of `jr2-instance` from which an Orchestrator before 0.5 reads its git tokens."""
    stored = seen.secret(release.INSTANCE_SECRET)
    return stored.keys() - Keys.kept_or_new(stored).data.keys() if seen.predates_0_5 else set()


def _unset_tokens(settings: Settings, seen: Observation, git_secrets: set[str]) -> Iterator[str]:
    old = old_git_tokens(seen) if settings.sandboxed else set()
    for entry in settings.git:
        for access, secret in ((entry.clone, entry.clone_secret), (entry.push, entry.push_secret)):
            stored = access.token_variable in old or (secret in git_secrets and "password" in seen.secret(secret))
            if access.token_variable and not access.token and stored:
                yield (
                    f"{entry.path}: the environment variable {access.token_variable} is not set, and the stored token "
                    "would be erased. Set it in jr2_env, or remove token from the entry"
                )


def _held_names(manifest: str | None) -> list[str]:
    try:
        return [secret["name"] for secret in json.loads(manifest or "")["secrets"]]
    except (ValueError, KeyError, TypeError):
        return []
