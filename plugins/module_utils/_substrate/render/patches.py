"""Applies `substrate_patches`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..._core.inputs import Input, suggestion
from ..._kube.manifests import read_manifests
from ..._kube.objects import Object, Ref
from ..inputs.settings import Patch
from .manifests import Item
from .merging import KUBERNETES, MergeKeys, keyed_lists, merged


def apply_patches(
    items: list[Item],
    patches: Sequence[Patch],
    suffix: str,
    recorded: Mapping[Ref, Object],
    problems: list[str],
    warnings: list[str],
) -> None:
    for patch in patches:
        if not any(_targets(patch, item.ref, suffix) for item in items):
            names = [item.ref.name for item in items if item.ref.kind == patch.kind]
            hint = suggestion(patch.name, names) if names else suggestion(patch.kind, {i.ref.kind for i in items})
            problems.append(f"{patch.path}: matches no object; {hint}")
    for item in items:
        if not (own := [patch for patch in patches if _targets(patch, item.ref, suffix)]):
            continue
        by_name = _patched(item.body, [replace(patch, warn=None) for patch in own], {}, [])
        item.body = _patched(item.body, own, {} if item.ref.is_custom else KUBERNETES, problems)
        # Earlier releases knew no key but the name. A new release must not change what they installed.
        was, now = list(keyed_lists(by_name)), list(keyed_lists(item.body))
        if was != now and _is_as_recorded(by_name, recorded.get(item.ref)):
            item.body, fields = by_name, sorted({name for name, entries in now if (name, entries) not in was})
            warnings.append(
                f"{own[0].path}: {item.ref} keeps its {' and '.join(fields)} as they are installed, though merging by "
                "Kubernetes' keys would give others. List every entry that you want there, and add the entry "
                "{$patch: replace}."
            )


def _targets(patch: Patch, ref: Ref, suffix: str) -> bool:
    """A target's name may leave out the version's suffix, so that a patch outlives an upgrade."""
    names = (patch.name, f"{patch.name}-{suffix}")
    return ref.kind == patch.kind and ref.name in names and patch.namespace in ("", ref.namespace)


def _is_as_recorded(body: Object, recorded: Object | None) -> bool:
    return recorded is not None and list(keyed_lists(body)) == list(keyed_lists(recorded))


def _patched(body: Object, patches: list[Patch], keys: MergeKeys, problems: list[str]) -> Object:
    for patch in patches:
        for _, result in read_manifests(
            Input(merged(body, patch.patch, keys), f"{patch.path}.patch", problems, patch.warn)
        ):
            if not result["metadata"]["namespace"]:
                del result["metadata"]["namespace"]
            if Ref.of(result) != Ref.of(body):
                problems.append(f"{patch.path}: cannot change an object's kind, name or namespace")
            elif nameless := [key for key in ("containers", "volumes", "env") if _has_nameless(result, key)]:
                problems.append(f"{patch.path}: each entry of {nameless[0]} needs a name")
            else:
                body = result
    return body


def _has_nameless(body: Any, key: str) -> bool:
    if isinstance(body, list):
        return any(_has_nameless(entry, key) for entry in body)
    if not isinstance(body, dict) or body.get("kind") == "CustomResourceDefinition":
        return False
    entries = body.get(key)
    if isinstance(entries, list) and not all(isinstance(entry, dict) and "name" in entry for entry in entries):
        return True
    return any(_has_nameless(child, key) for child in body.values())
