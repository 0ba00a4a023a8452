"""Holds the variables to the Instance's own folder, which the Orchestrator evaluates again for itself."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._inputs import Input
from ..._kube.objects import Object
from ..release import SANDBOX_CLASS
from ..settings import GitCredential, Needs, Settings
from .secrets import read_git_credentials


def disagreements_with_walk(variables: Input, given: Needs, walked: Needs) -> Iterator[str]:
    for name, (ours, theirs) in zip(
        ("jr2_workspaces", "jr2_menu_models", "jr2_effects", "jr2_instance_harness"),
        zip(_comparable(given), _comparable(walked), strict=True),
        strict=True,
    ):
        if variables[name].given and ours != theirs:
            differing = sorted(key for key in ours.keys() | theirs.keys() if ours.get(key) != theirs.get(key))
            yield (
                f"{name}: disagrees with the Workflows in jr2_instance_path about {', '.join(differing)}. "
                "Leave it unset, and it is taken from them"
            )


def disagreements_with_config(settings: Settings, config: Object) -> Iterator[str]:
    """Sandboxes get these keys from the Assembly's jr2.config.ts alone."""
    sandbox = config.get("sandbox") or {}
    names = {secret.name for secret in settings.secrets}
    if differing := names ^ set(config.get("secretNames") or []):
        odd = ", ".join(sorted(differing))
        yield f"jr2_secrets: must list the same names as secrets in jr2.config.ts; only one has {odd}"
    theirs = read_git_credentials(Input(config.get("gitCredentials")), {})
    pairs = {
        ("jr2_git_credentials", "git.credentials"): (_git_outline(settings.git), _git_outline(theirs)),
        ("jr2_harness.env", "the valueFrom entries of harness.env"): (
            settings.harness.referenced_env,
            config.get("harnessEnv"),
        ),
        ("jr2_harness.envFrom", "harness.envFrom"): (list(settings.harness.env_from), config.get("harnessEnvFrom")),
        ("jr2_ca_bundle", "whether harness.caBundle is set"): (bool(settings.ca_bundle), config.get("caBundle")),
        ("jr2_priority_classes.sandbox", "priorityClasses.sandbox"): (
            settings.priority_class("sandbox"),
            config.get("sandboxClass") or SANDBOX_CLASS,
        ),
    }
    for key in ("nodeSelector", "tolerations"):
        pairs[f"jr2_sandbox.{key}", f"sandbox.{key}"] = (settings.sandbox_placement.get(key), sandbox.get(key))
    if settings.sandbox_resources:  # Nothing of ours depends on it, so it may be left out.
        limits = {key: str(value) for key, value in (sandbox.get("resources") or {}).get("limits", {}).items()}
        pairs["jr2_sandbox.resources", "sandbox.resources"] = (settings.sandbox_resources, limits)
    for (variable, key), (ours, other) in pairs.items():
        if (ours or None) != (other or None):
            yield f"{variable}: disagrees with {key} in jr2.config.ts, which the Orchestrator reads for itself"


def _comparable(needs: Needs) -> tuple[dict[str, Any], ...]:
    workspaces = {
        "/".join(map(str, (each.workflow, *each.route))): (set(each.models), set(each.secrets), set(each.effects))
        for each in needs.workspaces
    }
    effects: dict[str, Any] = {}
    for effect in needs.effects:
        effects.setdefault(f"{effect.kind} to {effect.host.authority if effect.host else '?'}", set()).add(effect)
    return workspaces, dict.fromkeys(needs.menu_models, True), effects, {"the Instance Harness": needs.instance_harness}


def _git_outline(entries: tuple[GitCredential, ...]) -> list[Any]:
    return [
        (entry.match, entry.sign, entry.committer, [(way.ssh_key, way.has_token) for way in (entry.clone, entry.push)])
        for entry in entries
    ]
