"""Applies `substrate_patches`."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

from ..._core.inputs import Input, suggestion
from ..._kube.manifests import read_manifests
from ..inputs.settings import Patch
from .manifests import Item


def apply_patches(items: list[Item], patches: Iterable[Patch], suffix: str, problems: list[str]) -> None:
    """A target's name may leave out the version's suffix, so that a patch outlives an upgrade."""
    for patch in patches:
        same_kind = [item for item in items if item.ref.kind == patch.kind]
        matched = [
            item
            for item in same_kind
            if item.ref.name in (patch.name, f"{patch.name}-{suffix}") and patch.namespace in ("", item.ref.namespace)
        ]
        if not matched:
            names = [item.ref.name for item in same_kind]
            hint = suggestion(patch.name, names) if names else suggestion(patch.kind, {i.ref.kind for i in items})
            problems.append(f"{patch.path}: matches no object; {hint}")
        for item in matched:
            patched = Input(merged(item.body, patch.patch), f"{patch.path}.patch", problems, patch.warn)
            for _, body in read_manifests(patched):
                if not body["metadata"]["namespace"]:
                    del body["metadata"]["namespace"]
                if Item("", body).ref != item.ref:
                    problems.append(f"{patch.path}: cannot change an object's kind, name or namespace")
                elif nameless := [key for key in ("containers", "volumes", "env") if _has_nameless(body, key)]:
                    problems.append(f"{patch.path}: each entry of {nameless[0]} needs a name")
                else:
                    item.body = body


def merged(base: Any, patch: Any) -> Any:
    """A merge patch, in which lists whose entries all have a name are merged by that name."""
    if isinstance(patch, dict):
        start = base if isinstance(base, dict) else {}
        result = {**start, **{key: merged(start.get(key), value) for key, value in patch.items()}}
        return {key: value for key, value in result.items() if value is not None}
    if patch and _is_named(patch) and _is_named(base):
        entries = {entry["name"]: entry for entry in base}
        for entry in patch:
            if entry.get("$patch") == "delete":
                entries.pop(entry["name"], None)
            else:
                entries[entry["name"]] = merged(entries.get(entry["name"]), entry)
        return list(entries.values())
    return copy.deepcopy(patch)


def _is_named(value: Any) -> bool:
    if not isinstance(value, list) or not all(isinstance(entry, dict) and "name" in entry for entry in value):
        return False
    return len({str(entry["name"]) for entry in value}) == len(value)


def _has_nameless(body: Any, key: str) -> bool:
    if isinstance(body, list):
        return any(_has_nameless(entry, key) for entry in body)
    if not isinstance(body, dict) or body.get("kind") == "CustomResourceDefinition":
        return False
    entries = body.get(key)
    if isinstance(entries, list) and not all(isinstance(entry, dict) and "name" in entry for entry in entries):
        return True
    return any(_has_nameless(child, key) for child in body.values())
