"""Set arithmetic on `managedFields`, whose trees name fields as `f:name`, `k:{keys}` and `v:value`."""

from __future__ import annotations

import json
import re
from typing import Any

Fields = dict[str, Any]


def union(one: Fields, other: Fields) -> Fields:
    return {key: union(one.get(key, {}), other.get(key, {})) for key in {**one, **other}}


def all_of(value: Any) -> Fields:
    """Without a schema, so it takes a list for one piece unless its items have names."""
    if isinstance(value, dict):
        return {f"f:{name}": all_of(child) for name, child in value.items()}
    if isinstance(value, list) and all(isinstance(item, dict) and "name" in item for item in value):
        return {f"k:{json.dumps({'name': item['name']})}": all_of(item) for item in value}
    return {}


def split(fields: Fields, paths: Fields) -> tuple[Fields, Fields]:
    """The fields under the leaves of `paths`, and the rest."""
    inside: Fields = {}
    outside: Fields = {}
    for key, children in fields.items():
        if key not in paths:
            outside[key] = children
        elif not paths[key]:
            inside[key] = children
        else:
            for side, part in zip((inside, outside), split(children, paths[key]), strict=True):
                if part:
                    side[key] = part
    return inside, outside


def without(value: Any, unwanted: Fields, wanted: Fields) -> Any:
    """A copy of `value` less the fields that are in `unwanted` alone."""

    def goes(key: str) -> bool:
        return key in unwanted and key not in wanted and (not unwanted[key] or "." in unwanted[key])

    def trimmed(key: str, child: Any) -> Any:
        if key not in unwanted:
            return child
        rest = without(child, unwanted[key], wanted.get(key, {}))
        return {**json.loads(key[2:]), **rest} if key.startswith("k:") else rest  # An item that stays keeps its name.

    if isinstance(value, dict):
        return {name: trimmed(f"f:{name}", child) for name, child in value.items() if not goes(f"f:{name}")}
    if isinstance(value, list):
        keyed = [(key_of(item, unwanted), item) for item in value]
        return [trimmed(key, item) for key, item in keyed if not goes(key)]
    return value


def is_exactly_applied(wanted: Any, live: Any, applied: Fields) -> bool:
    """Whether `applied` names just the fields of `wanted`, and `live` has its values: then an apply changes nothing."""
    keys = applied.keys() - {"."}
    if keys and isinstance(wanted, dict) and isinstance(live, dict):
        return keys == {f"f:{name}" for name in wanted} and all(
            is_exactly_applied(child, live.get(name), applied[f"f:{name}"]) for name, child in wanted.items()
        )
    if keys and isinstance(wanted, list) and isinstance(live, list):
        return len(keys) == len(wanted) == len(live) and all(
            (key := key_of(theirs, applied)) and is_exactly_applied(ours, theirs, applied[key])
            for ours, theirs in zip(wanted, live, strict=True)
        )
    return not keys and type(wanted) is type(live) and wanted == live


def follow(path: str, live: Any, declared: Any, known: Fields) -> tuple[list[str], Any, Any]:
    """From the server's `spec.ports[0].name` to the field's keys and its two values. `known` has the lists' keys."""
    keys = []
    for name, index in re.findall(r"([^.\[\]]+)|\[(\d+)\]", path):
        if name and isinstance(live, dict) and name in live:
            key, live, declared = f"f:{name}", live[name], declared.get(name) if isinstance(declared, dict) else None
        elif index and isinstance(live, list) and int(index) < len(live) and (key := key_of(live[int(index)], known)):
            live, declared = live[int(index)], item_with(key, declared)
        else:
            return [], None, None
        keys.append(key)
        known = known.get(key, {})
    return keys, live, declared


def nested(keys: list[str]) -> Fields:
    return {keys[0]: nested(keys[1:])} if keys else {}


def item_with(key: str, items: Any) -> Any:
    return next((item for item in items if key_of(item, {key: {}})), None) if isinstance(items, list) else None


def key_of(item: Any, fields: Fields) -> str:
    """The name that `fields` has for an item of a list, or ""."""
    for key in fields:
        if key.startswith("v:") and json.loads(key[2:]) == item:
            return key
        if key.startswith("k:") and isinstance(item, dict) and json.loads(key[2:]).items() <= item.items():
            return key
    return ""
