"""A user's changes to a platform's objects, as `jr2_patches` and `substrate_patches` give them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .._core.inputs import Input, suggestion
from .manifests import read_manifests
from .merging import KUBERNETES, MergeKeys, merged
from .objects import Object, Ref

_OF_NAMED_ENTRIES = ("containers", "initContainers", "volumes", "env")


@dataclass(frozen=True)
class Patch:
    path: str
    kind: str
    # Each is "" to match any.
    name: str
    namespace: str
    patch: Object
    warn: Callable[[str], None] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def read(cls, item: Input) -> Patch:
        target = item.fields("target", "patch")["target"].fields("kind", "name", "namespace")
        if "name" in target and not target["name"].given:  # A blank variable must not widen the target.
            target["name"].complain("is empty; leave the key out to patch every object of the kind")
        if not item["patch"].given:
            item["patch"].complain("is required")
        patch = {key: value.value for key, value in item["patch"].entries()}
        kind = target["kind"].text(required=True)
        return cls(item.path, kind, target["name"].text(), target["namespace"].text(), patch, item.warn)

    def targets(self, ref: Ref, suffix: str = "") -> bool:
        """A target's name may leave out `suffix`, which is a version's, so that a patch outlives an upgrade."""
        is_named = not self.name or ref.name in (self.name, f"{self.name}-{suffix}")
        return ref.kind == self.kind and is_named and self.namespace in ("", ref.namespace)


def unmatched(patches: Iterable[Patch], refs: Collection[Ref], suffix: str = "") -> Iterator[str]:
    for patch in patches:
        if any(patch.targets(ref, suffix) for ref in refs):
            continue
        of_kind = [ref for ref in refs if ref.kind == patch.kind]
        here = [ref.name for ref in of_kind if patch.namespace in ("", ref.namespace)]
        if here:
            hint = suggestion(patch.name, here)
        elif of_kind:
            hint = f"no {patch.kind} is in the namespace {patch.namespace}"
        else:
            hint = suggestion(patch.kind, sorted({ref.kind for ref in refs}))
        yield f"{patch.path}: matches no object; {hint}"


def merge_keys(ref: Ref) -> MergeKeys:
    return {} if ref.is_custom else KUBERNETES


def patched(body: Object, patches: Iterable[Patch], keys: MergeKeys, problems: list[str]) -> Object:
    for patch in patches:
        for _, result in read_manifests(
            Input(merged(body, patch.patch, keys), f"{patch.path}.patch", problems, patch.warn)
        ):
            if not result["metadata"]["namespace"]:
                del result["metadata"]["namespace"]
            if Ref.of(result) != Ref.of(body):
                problems.append(f"{patch.path}: cannot change an object's kind, name or namespace")
            elif nameless := [key for key in _OF_NAMED_ENTRIES if _has_nameless(result, key)]:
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
