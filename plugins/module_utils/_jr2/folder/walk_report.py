"""Turns what jr2's library reports into the shapes of our variables.

jr2 promises no stability here. Every field is checked, because one that was renamed would otherwise read as "nothing
is needed", and the converge would remove what a Workflow still uses.
"""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, TypeVar

from ..._core.errors import Failure
from .facts import Walk

_T = TypeVar("_T")
_DEFAULT_PORTS = {"http": 80, "https": 443}
# A `token` is the name of a variable. Keys that jr2 does not know are dropped, as one could hold a value.
_GIT_ENTRY_KEYS = ("match", "token", "sshKey", "push", "sign", "committer")
_GIT_INNER_KEYS = ("token", "sshKey", "gpgKey", "name", "email")


class Changed(Exception):
    """The report is not in the shape that jr2 0.5.1 gives."""


def read_report(report: dict[str, Any], folder: Path) -> Walk:
    workflows, checks = _get(report, "workflows", list), _get(report, "checks", dict)
    _refuse_failed_checks(_names(checks, "refusals"), folder)
    _refuse_open_parts(workflows)
    placement = _get(report, "placement", dict)
    if unknown := placement.keys() - {"effects", "workspaces", "instanceHarness"}:
        raise Changed(f"it now reports {', '.join(sorted(unknown))}")
    harness = placement.get("instanceHarness")
    effects = [_get(placed, "effect", dict) for placed in _get(placement, "effects", list)]
    workspaces = _get(placement, "workspaces", list)
    images = [image for workflow in workflows for image in _get(workflow, "images", list)]
    paths = {_get(image, "url", str): os.path.relpath(_get(image, "dir", str), folder) for image in images}
    context_names = {paths[image["url"]]: _get(image, "name", str) for image in images}
    return Walk(
        workspaces=[_workspace(placed) for placed in workspaces],
        menu_models=[] if harness is None else _names(harness, "models"),
        instance_harness=harness is not None,
        effects=[_instance_effect(effect) for effect in effects if _get(effect, "placement", str) == "instance"],
        workflows=[_get(workflow, "name", str) for workflow in workflows],
        image_contexts=[{"name": name, "path": path} for path, name in context_names.items()],
        config=_config(_get(report, "config", dict)),
        workspace_images=[_workspace_images(_get(placed, "pod", dict), paths) for placed in workspaces],
        warnings=_names(checks, "warnings"),
    )


def _refuse_failed_checks(refusals: list[str], folder: Path) -> None:
    if refusals:
        listing = "".join(f"- {line}\n" for line in refusals)
        raise Failure(
            f"jr2 refuses the Instance in {folder}:\n{listing}"
            "Correct these in that folder. As in the Orchestrator, its jr2.config.ts was read with no environment."
        )


def _refuse_open_parts(workflows: list[Any]) -> None:
    """Even where the library's own check is gone: an open part hides what the Instance needs."""
    unbound = [
        f"{part.get('slot', 'its Repo Slots')} in {_get(workflow, 'name', str)}"
        for workflow in workflows
        for part in _get(workflow, "open", list)
    ]
    if unbound:
        raise Failure(
            f"The Instance's Workflows leave parts open: {', '.join(unbound)}. An open part is an Agent with no model, "
            "or a repository with no URL. Bind each with customize() in the Workflow's file."
        )


def _workspace(placed: Any) -> dict[str, Any]:
    workflow, pod = _get(placed, "workflow", str), _get(placed, "pod", dict)
    route = _get(pod, "route", list)
    bindings = {slot: url and _without_login(url) for slot, url in _get(pod, "bindings", list)}
    return {
        "workflow": workflow,
        "route": [hop if isinstance(hop, str) else {"inline": _get(hop, "inline", str)} for hop in route],
        "models": _names(pod, "models"),
        "secrets": _names(pod, "secrets"),
        "repos": list(dict.fromkeys(url for url in bindings.values() if url)),
        "effects": [_sandbox_effect(effect, workflow, bindings) for effect in _get(pod, "effects", list)],
    }


def _workspace_images(pod: dict[str, Any], context_paths: dict[str, str]) -> dict[str, Any]:
    def source(holder: Any) -> dict[str, str]:
        image = _get(holder, "image", str)
        if image in context_paths:
            return {"path": context_paths[image]}
        if image.startswith("file:"):
            raise Changed(f"it does not list {image} among the image contexts")
        return {"ref": image}

    return {
        "sandbox": source(pod) if "image" in pod else None,
        "effector": source(pod["effector"]) if "effector" in pod else None,
    }


def _sandbox_effect(effect: Any, workflow: str, bindings: dict[str, str | None]) -> dict[str, Any]:
    kind = _get(effect, "kind", str)
    if kind == "http":
        return {"kind": kind, "url": _origin(effect), "secrets": _names(effect, "secrets")}
    if kind == "command":
        return {"kind": kind, "secrets": _names(effect, "secrets") if "secrets" in effect else []}
    if kind != "push":
        raise Changed(f"a Workspace has an Effect of the unknown kind {kind!r}")
    slot = effect.get("slot", next(iter(bindings)) if len(bindings) == 1 else None)
    if slot is None:
        raise Failure(
            f"The push {effect.get('name')!r} in the Workflow {workflow} names no Repo Slot, and its Workspace has "
            f"{len(bindings)}. Give it a slot."
        )
    push = {"kind": kind, "slot": slot, "sign": _get(effect, "sign", bool), "squash": _get(effect, "squash", bool)}
    return push | ({"url": bindings[slot]} if bindings.get(slot) else {})


def _instance_effect(effect: dict[str, Any]) -> dict[str, Any]:
    kind = _get(effect, "kind", str)
    if kind not in ("http", "dispatch"):
        raise Changed(f"the Instance has an Effect of the unknown kind {kind!r}")
    secrets, timeout = _names(effect, "secrets"), _get(effect, "timeoutMs", int)
    return {"kind": kind, "url": _origin(effect), "secrets": secrets, "timeoutMs": timeout}


def _origin(effect: Any) -> str:
    target = _get(effect, "target", dict)
    scheme, host, port = _get(target, "scheme", str), _get(target, "host", str), _get(target, "port", int)
    host = f"[{host}]" if ":" in host else host
    return f"{scheme}://{host}" if port == _DEFAULT_PORTS.get(scheme) else f"{scheme}://{host}:{port}"


def _without_login(url: str) -> str:
    """Before the @ of an http URL there may be a token. It plays no part in choosing a credential."""
    return re.sub(r"(?i)^(https?://)[^/]*@", r"\1", url)


def _config(config: dict[str, Any]) -> dict[str, Any]:
    def known(entry: Any, keys: tuple[str, ...]) -> Any:
        if not isinstance(entry, dict):
            return entry
        return {key: known(value, _GIT_INNER_KEYS) for key, value in entry.items() if key in keys}

    return config | {"gitCredentials": [known(each, _GIT_ENTRY_KEYS) for each in _get(config, "gitCredentials", list)]}


def _get(holder: Any, key: str, kind: type[_T]) -> _T:
    value = holder.get(key) if isinstance(holder, dict) else None
    if not isinstance(value, kind):
        raise Changed(f"{key!r} is missing from its answer, or is of another type")
    return value


def _names(holder: Any, key: str) -> list[str]:
    names = _get(holder, key, list)
    if not all(isinstance(name, str) for name in names):
        raise Changed(f"{key!r} is no longer a list of names")
    return names
