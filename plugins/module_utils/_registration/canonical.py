"""One form for each meaning. Protobuf's bytes will not do, since maps have no order."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from .._core.libraries import may_be_missing
from .._upstream.schema import Message
from .inputs.parsing import is_map, is_repeated

with may_be_missing():
    from google.protobuf import json_format

# Empty, these say the same as left out. For any other, such as a volume's source or an allowlist, presence can matter.
_ONLY_CONTAINERS = (
    "Selector",
    "Resources",
    "SecurityContext",
    "Capabilities",
    "WorkspaceSpec",
    "GatewaySpec",
    "ModelSpec",
    "MCPConfig",
    "SkillsConfig",
    "SecretKeyRef",
    "Struct",
)
# No server's default decides what a template runs, or with which rights.
_NEVER_DEFAULTED = ("command", "args", "env", "volumes", "volumeMounts", "add")
_UNKNOWN = "(fields that the source's proto lacks)"
_LOGIN = re.compile(r"(?<=://)[^/\s]+@")
_MOST_FIELDS = 8


def digest_of(message: Message) -> str:
    """By field number, so that it outlives a renamed field."""
    return "sha256:" + hashlib.sha256(json.dumps(_whole(message, named=False), sort_keys=True).encode()).hexdigest()


def differing_fields(first: Message, second: Message) -> str:
    paths = list(_differing(_whole(first, named=True), _whole(second, named=True), ""))
    more = f" and {len(paths) - _MOST_FIELDS} more" if len(paths) > _MOST_FIELDS else ""
    return ", ".join(paths[:_MOST_FIELDS]) + more


def only_adds_defaults(sent: Message, stored: Message) -> bool:
    """Whether a server could have made `stored` of `sent`, by filling in fields that were left out."""
    return _only_adds(_whole(sent, named=True), _whole(stored, named=True))


def shown(message: Message, other: Message | None = None, when_different: str = "") -> dict[str, Any]:
    """The document with `env` values and the logins of URLs hidden. With `other`, a mask says whether they differ."""
    document = _whole(message, named=True)
    masked: dict[str, Any] = _masked(document, _whole(other, named=True) if other else document, when_different, False)
    return masked


def _whole(message: Message, named: bool) -> dict[str, Any]:
    known = type(message)()
    known.CopyFrom(message)
    known.DiscardUnknownFields()
    unknown = {_UNKNOWN: True} if known.ByteSize() != message.ByteSize() else {}
    return {**_form(known, named), **unknown}


def _form(message: Message, named: bool) -> Any:
    if message.DESCRIPTOR.full_name.startswith("google.protobuf."):
        return _numbers(json_format.MessageToDict(message))
    form = {}
    for field, value in message.ListFields():
        if is_map(field):
            item_field = field.message_type.fields_by_name["value"]
            value = {str(key): _value(item_field, value[key], named) for key in sorted(value)}
        elif is_repeated(field):
            value = [_value(field, item, named) for item in value]
        else:
            value = _value(field, value, named)
            if value == {} and field.message_type.name in _ONLY_CONTAINERS:
                continue
        form[field.json_name if named else str(field.number)] = value
    return form


def _value(field: Any, value: Any, named: bool) -> Any:
    if field.message_type:
        return _form(value, named)
    if field.enum_type and named and value in field.enum_type.values_by_number:
        return field.enum_type.values_by_number[value].name
    return value.hex() if isinstance(value, bytes) else _numbers(value)


def _numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _numbers(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _differing(first: Any, second: Any, path: str) -> Iterator[str]:
    if isinstance(first, dict) and isinstance(second, dict):
        for key in {**first, **second}:
            yield from _differing(first.get(key, ...), second.get(key, ...), f"{path}.{key}" if path else key)
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        for index, pair in enumerate(zip(first, second, strict=True)):
            yield from _differing(*pair, f"{path}[{index}]")
    elif first != second or type(first) is not type(second):
        yield path


def _only_adds(sent: Any, stored: Any, name: str = "") -> bool:
    if isinstance(sent, dict) and isinstance(stored, dict) and name != "matchLabels":
        added = (key for key in stored if key not in sent)
        return all(key in stored and _only_adds(sent[key], stored[key], key) for key in sent) and all(
            key not in _NEVER_DEFAULTED and (not isinstance(stored[key], dict) or _only_adds({}, stored[key]))
            for key in added
        )
    if isinstance(sent, list) and isinstance(stored, list) and len(sent) == len(stored):
        return all(map(_only_adds, sent, stored))
    return bool(sent == stored)


def _masked(value: Any, other: Any, when_different: str, in_env: bool) -> Any:
    if isinstance(value, dict):
        others = other if isinstance(other, dict) else {}
        return {
            key: _masked(item, others.get(key), when_different, key == "env" or (in_env and key != "name"))
            for key, item in value.items()
        }
    if isinstance(value, list):
        twins = dict(enumerate(other)) if isinstance(other, list) else {}
        return [_masked(item, twins.get(index), when_different, in_env) for index, item in enumerate(value)]
    mask = "(hidden)" if value == other else when_different
    if in_env:
        return mask
    return _LOGIN.sub(f"{mask}@", value) if isinstance(value, str) else value
