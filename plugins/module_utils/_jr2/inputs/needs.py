"""Reads `jr2_workspaces`, `jr2_menu_models` and `jr2_effects`, or the walk that stands for them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._core.inputs import Input
from .hosts import BadHost, parse_url
from .settings import Effect, Needs, Workspace
from .shapes import optional_texts

_DEFAULT_TIMEOUT_MS = 30_000
_SANDBOX_EFFECTS = {
    "push": ("slot", "sign", "squash", "url"),
    "http": ("url", "secrets", "timeoutMs"),
    "command": ("secrets",),
}
_INSTANCE_EFFECTS = dict.fromkeys(("http", "dispatch"), ("url", "secrets", "timeoutMs"))


def read_needs(variables: Input) -> Needs:
    workspaces: dict[str, Workspace] = {}
    for item in variables["jr2_workspaces"].items():
        workspace = _workspace(item)
        if (first := workspaces.setdefault(workspace.key, workspace)) is not workspace:
            item.complain(f"has the same workflow and route as {first.path}")
    models = _models(variables["jr2_menu_models"])
    if models and not variables["jr2_instance_harness"].flag(True):
        variables["jr2_instance_harness"].complain("is false, but jr2_menu_models needs an Instance Harness")
    return Needs(
        workspaces=tuple(workspaces.values()),
        menu_models=models,
        instance_harness=bool(models) or variables["jr2_instance_harness"].flag(),
        effects=tuple(_effect(item, _INSTANCE_EFFECTS) for item in variables["jr2_effects"].items()),
    )


def walked_needs(walk: Mapping[str, Any], problems: list[str]) -> Needs:
    keys = ("workspaces", "menu_models", "effects", "instance_harness")
    return read_needs(Input({f"jr2_{key}": walk[key] for key in keys}, "", problems))


def _workspace(source: Input) -> Workspace:
    source.fields("workflow", "route", "models", "secrets", "effects", "repos")
    effects = (_effect(item, _SANDBOX_EFFECTS) for item in source["effects"].items())
    return Workspace(
        path=source.path,
        workflow=source["workflow"].text(required=True),
        route=tuple(_hop(item) for item in source["route"].items()),
        models=tuple(sorted(_models(source["models"]))),
        secrets=source["secrets"].texts(),
        # A command that names no secret runs in the Sandbox itself.
        effects=tuple(effect for effect in effects if effect.kind != "command" or effect.secrets),
        repos=optional_texts(source["repos"]),
    )


def _hop(source: Input) -> Any:
    if isinstance(source.value, dict):
        return {"inline": source.fields("inline")["inline"].text(required=True)}
    return source.text(required=True)


def _models(source: Input) -> tuple[str, ...]:
    models = (item.matching(r"[^/\s]+/\S+", "written as provider/model", required=True) for item in source.items())
    return tuple(dict.fromkeys(models))


def _effect(source: Input, kinds: Mapping[str, tuple[str, ...]]) -> Effect:
    kind = source["kind"].choice(kinds, required=True)
    if kind not in kinds:
        return Effect(source.path, kind)
    source.fields("kind", *kinds[kind])
    secrets = tuple(sorted(set(source["secrets"].texts())))
    if kind == "command":
        return Effect(source.path, kind, secrets)
    if kind == "push":
        sign, squash = source["sign"].flag(), source["squash"].flag()
        slot, repo = source["slot"].text(required=True), source["url"].text()
        return Effect(source.path, kind, slot=slot, sign=sign, squash=squash and not sign, repo=repo)
    timeout = source["timeoutMs"].integer(minimum=1) or _DEFAULT_TIMEOUT_MS
    counts = kind == "http" and kinds is _INSTANCE_EFFECTS
    try:
        scheme, host = parse_url(source["url"].text(), strict=False)
    except BadHost as error:
        source["url"].complain(str(error))
        return Effect(source.path, kind, secrets)
    return Effect(source.path, kind, secrets, scheme, host, timeout if counts else 0)
