"""Holds the settings to the Instance's own folder, which the Orchestrator evaluates again for itself."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._core.inputs import Input
from ..._kube.objects import Object
from ..config.shape import FILE
from ..config.source import Config
from ..upstream.release import SANDBOX_CLASS, compact
from .harness import read_harness
from .model_keys import MODEL_KEYS
from .sandbox import read_limits, read_placement
from .secrets import read_git_credentials
from .settings import GitCredential, Needs, Settings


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


def disagreements_with_config(
    variables: Input, settings: Settings, seen: Object, config: Config | None
) -> Iterator[str]:
    """`seen` is the Orchestrator's view of the config, from which alone Sandboxes get these keys.

    `config` is None for a pack of format 1, where the variables are the only source.
    """
    yield from _secret_names(settings, set(seen.get("secretNames") or []), config)
    for variable, key, ours, theirs in _pairs(variables, settings, seen):
        name, _, inner = variable.partition(".")
        source = Input(variables[name].parsed())
        is_override = config is None or source.value == {} or (source[inner] if inner else source).given
        if (ours or None) == (theirs or None):
            continue
        if is_override:
            yield (
                f"{variable}: disagrees with {key} in {FILE}, which the Orchestrator reads for itself. "
                f"The variables give {_shown(ours)}, and the config gives {_shown(theirs)}. Change the config instead"
            )
        elif settings.sandboxed:
            yield (
                f"{FILE}: {key} changes with jr2_env, which the Orchestrator does not have when it reads the config "
                f"for its Sandboxes. It would see {_shown(theirs)}. Write the setting into the config itself"
            )


def _secret_names(settings: Settings, listed: set[str], config: Config | None) -> Iterator[str]:
    names = {secret.name for secret in settings.secrets}
    if config is None:
        odd = names ^ listed
    else:
        # The Orchestrator looks up only what a Workflow names, and a config may list more once its variables are set.
        here = {entry["name"].text() for entry in Input(config.values)["secrets"].items()}
        odd = set() if config.unset else names - listed - here - MODEL_KEYS
    if odd:
        yield (
            f"jr2_secrets: must list the same names as secrets in {FILE}; only one has {', '.join(sorted(odd))}. "
            f"The variables give {_shown(sorted(names))}, and the config gives {_shown(sorted(listed))}"
        )


def _pairs(variables: Input, settings: Settings, seen: Object) -> Iterator[tuple[str, str, Any, Any]]:
    """The config's side goes through the same readers, so that spellings of one setting are equal."""
    source = Input(seen)
    harness = read_harness(Input({"env": seen.get("harnessEnv"), "envFrom": seen.get("harnessEnvFrom")}))
    placement = read_placement(source["sandbox"])
    with_people = variables["jr2_git_credentials"].given
    git = (
        _git_outline(each, with_people) for each in (settings.git, read_git_credentials(source["gitCredentials"], {}))
    )
    yield "jr2_git_credentials", "git.credentials", next(git), next(git)
    ours = settings.harness
    yield "jr2_harness.env", "the valueFrom entries of harness.env", ours.referenced_env, harness.referenced_env
    yield "jr2_harness.envFrom", "harness.envFrom", ours.env_from, harness.env_from
    yield "jr2_ca_bundle", "whether harness.caBundle is set", bool(settings.ca_bundle), bool(seen.get("caBundle"))
    their_class = seen.get("sandboxClass") or SANDBOX_CLASS
    yield "jr2_priority_classes.sandbox", "priorityClasses.sandbox", settings.priority_class("sandbox"), their_class
    for key in ("nodeSelector", "tolerations"):
        yield f"jr2_sandbox.{key}", f"sandbox.{key}", settings.sandbox_placement.get(key), placement.get(key)
    if settings.sandbox_resources:  # Nothing of ours depends on it, so it may be left out.
        limits = read_limits(source["sandbox"])
        yield "jr2_sandbox.resources", "sandbox.resources", settings.sandbox_resources, limits


def _shown(value: Any) -> str:
    return compact(value) if value or value is False else "nothing"


def _comparable(needs: Needs) -> tuple[dict[str, Any], ...]:
    workspaces = {
        "/".join(map(str, (each.workflow, *each.route))): (set(each.models), set(each.secrets), set(each.effects))
        for each in needs.workspaces
    }
    effects: dict[str, Any] = {}
    for effect in needs.effects:
        effects.setdefault(f"{effect.kind} to {effect.host.authority if effect.host else '?'}", set()).add(effect)
    return workspaces, dict.fromkeys(needs.menu_models, True), effects, {"the Instance Harness": needs.instance_harness}


def _git_outline(entries: tuple[GitCredential, ...], with_people: bool) -> list[Object]:
    """It says only whether there is a token, so it can be shown."""
    outlines = []
    for entry in entries:
        ways = {"clone": entry.clone, "push": entry.push}
        outline = {"match": entry.match} | {
            name: {"sshKey": way.ssh_key, "token": way.has_token} for name, way in ways.items()
        }
        people = {"sign": entry.sign and vars(entry.sign), "committer": entry.committer}
        outlines.append(outline | {key: value for key, value in people.items() if value and with_people})
    return outlines
