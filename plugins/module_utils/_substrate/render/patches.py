"""Applies `substrate_patches`, and keeps the lists that an earlier release merged by another rule."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..._kube.merging import keyed_lists
from ..._kube.objects import Object, Ref
from ..._kube.patches import Patch, merge_keys, patched, unmatched
from .manifests import Item

_SAY_WHICH = "List every entry that you want there, and add the entry {$patch: replace}"


@dataclass(frozen=True)
class Installed:
    """The objects as they were last rendered. A new install has none."""

    items: Sequence[Item] = ()
    suffix: str = ""
    # Whether none of their lists can be of the earlier rule.
    merged_by_keys: bool = False

    def body_of(self, ref: Ref, suffix: str) -> Object | None:
        """Whatever the version in its name."""
        wanted = (ref.kind, ref.namespace, ref.name.removesuffix(f"-{suffix}"))
        for item in self.items:
            if (item.ref.kind, item.ref.namespace, item.ref.name.removesuffix(f"-{self.suffix}")) == wanted:
                return item.body
        return None


def apply_patches(
    items: list[Item],
    patches: Sequence[Patch],
    suffix: str,
    installed: Installed,
    problems: list[str],
    warnings: list[str],
) -> bool:
    """False if an object keeps a list of the earlier rule, which knew no key but the name."""
    problems += unmatched(patches, [item.ref for item in items], suffix)
    all_by_keys = True
    for item in items:
        if not (own := [patch for patch in patches if patch.targets(item.ref, suffix)]):
            continue
        base = item.body
        item.body = patched(base, own, merge_keys(item.ref), problems)
        if installed.merged_by_keys:
            continue
        by_name = patched(base, [replace(patch, warn=None) for patch in own], {}, [])
        was, now = list(keyed_lists(by_name)), list(keyed_lists(item.body))
        fields = " and ".join(sorted({each[0] for each in (*was, *now) if each not in was or each not in now}))
        recorded = installed.body_of(item.ref, suffix)
        if not fields or (recorded and list(keyed_lists(recorded)) == now):
            continue
        if recorded and _comes_from(recorded, by_name, base, item.body):
            item.body, all_by_keys = by_name, False
            warnings.append(
                f"{own[0].path}: {item.ref} keeps its {fields} as they are installed, though merging by "
                f"Kubernetes' keys would give others. {_SAY_WHICH}."
            )
        else:
            warnings.append(
                f"{own[0].path}: the {fields} of {item.ref} are merged by Kubernetes' keys. Earlier releases merged "
                "them by name or replaced them, with another result. If the patch was written for an earlier release "
                f"of this collection, check what it does now. {_SAY_WHICH}."
            )
    return all_by_keys


def _comes_from(recorded: Object, by_name: Object, base: Object, by_keys: Object) -> bool:
    """Only entries that the patches touch count, since a variable or a new version can change the others."""
    found, old, unpatched, new = map(_entries, (recorded, by_name, base, by_keys))
    touched = (entry for entry in old + unpatched + new if not old[entry] == unpatched[entry] == new[entry])
    return all(found[entry] == old[entry] for entry in touched)


def _entries(body: Object) -> Counter[tuple[str, str]]:
    lists = ((name, entries) for name, entries in keyed_lists(body) if isinstance(entries, list))
    return Counter((name, json.dumps(each, sort_keys=True, default=str)) for name, entries in lists for each in entries)
