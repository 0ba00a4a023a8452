"""A merge patch whose lists merge by Kubernetes' own keys, or else by name."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from .objects import Object

# By a list's parent and its own name. An entry must have the first key, and the others have defaults.
MergeKeys = Mapping[tuple[str, str], tuple[str, ...]]
_OF_A_CONTAINER = {
    "env": ("name",),
    "ports": ("containerPort", "protocol"),
    "volumeMounts": ("mountPath",),
    "volumeDevices": ("devicePath",),
}
KUBERNETES: MergeKeys = {
    **{(parent, field): keys for parent in ("containers", "initContainers") for field, keys in _OF_A_CONTAINER.items()},
    **{("spec", field): ("name",) for field in ("containers", "initContainers", "volumes", "imagePullSecrets")},
    ("spec", "ports"): ("port", "protocol"),
    ("spec", "hostAliases"): ("ip",),
    ("spec", "topologySpreadConstraints"): ("topologyKey", "whenUnsatisfiable"),
    ("metadata", "ownerReferences"): ("uid",),
    # A set of texts.
    ("metadata", "finalizers"): (),
}
_REPLACE = {"$patch": "replace"}


def merged(base: Any, patch: Any, keys: MergeKeys, place: tuple[str, str] = ("", "")) -> Any:
    if isinstance(patch, dict):
        start = base if isinstance(base, dict) else {}
        changed = {key: merged(start.get(key), value, keys, (place[1], key)) for key, value in patch.items()}
        return {key: value for key, value in {**start, **changed}.items() if value is not None}
    if not patch or not isinstance(patch, list):
        return copy.deepcopy(patch)
    if _REPLACE in patch:
        return copy.deepcopy([entry for entry in patch if entry != _REPLACE])
    entries = base if isinstance(base, list) else []
    if keys.get(place) == ():
        return [*entries, *(entry for entry in patch if entry not in entries)]
    if place in keys and all(isinstance(entry, dict) for entry in (*patch, *entries)):
        return _merged_list(entries, patch, keys[place], keys, place)
    if _is_named(patch) and _is_named(base):
        return _merged_list(base, patch, ("name",), keys, place)
    return copy.deepcopy(patch)


def keyed_lists(value: Any, place: tuple[str, str] = ("", "")) -> Iterator[tuple[str, Any]]:
    """Those whose key is not their entries' name, each after its own name."""
    if place in KUBERNETES and KUBERNETES[place] != ("name",):
        yield place[1], value
    elif isinstance(value, dict):
        for key in sorted(value, key=str):
            yield from keyed_lists(value[key], (place[1], key))
    elif isinstance(value, list):
        for entry in value:
            yield from keyed_lists(entry, place)


def _merged_list(
    base: list[Object], patch: list[Object], identity: tuple[str, ...], keys: MergeKeys, place: tuple[str, str]
) -> list[Object]:
    entries = list(base)
    for change in patch:
        found = _matches(entries, change, identity, place[1])
        if change.get("$patch") == "delete":
            entries = [entry for index, entry in enumerate(entries) if index not in found]
        elif found:
            entries = [merged(entry, change, keys, place) if i in found else entry for i, entry in enumerate(entries)]
        else:
            entries.append(merged(None, change, keys, place))
    return entries


def _matches(entries: list[Object], change: Object, identity: tuple[str, ...], field: str) -> list[int]:
    def having(*names: str) -> list[int]:
        # As text, since a port can come from a template.
        wanted = {name: str(change[name]) for name in names if change.get(name) is not None}
        if "protocol" in names and change.get("$patch") != "delete":
            wanted.setdefault("protocol", "TCP")
        given = ({"protocol": "TCP", **entry} for entry in entries)
        same = [i for i, entry in enumerate(given) if all(str(entry.get(k)) == text for k, text in wanted.items())]
        return same if names[0] in wanted else []

    # No two ports can share a name, so it says which is meant even if the number changes.
    by_name = having("name") if field == "ports" or identity[0] not in change else []
    return by_name or having(*identity)


def _is_named(value: Any) -> bool:
    if not isinstance(value, list) or not all(isinstance(entry, dict) and "name" in entry for entry in value):
        return False
    return len({str(entry["name"]) for entry in value}) == len(value)
