"""Fills a message from a document by protobuf's JSON mapping. Unlike protobuf's own parser, it finds every mistake, and
quotes no value."""

from __future__ import annotations

import math
import re
from typing import Any

from ..._core.inputs import Input, suggestion
from ..._core.libraries import may_be_missing
from ..._core.scalars import meanings
from ..._upstream.schema import Message

with may_be_missing():
    from google.protobuf import json_format
    from google.protobuf.descriptor import FieldDescriptor

# Upstream renamed these around the pin, and kept their numbers.
_RENAMED = (("readyz", "wakeup_probe"), ("snapshots_config", "snapshot_config"))
_EXACT_IN_A_DOUBLE = 2**53


def fill(message: Message, source: Input, ignored: tuple[str, ...] = ()) -> None:
    """`ignored` names fields that may be there, and are not read."""
    name = message.DESCRIPTOR.full_name
    if name == "google.protobuf.Struct":
        message.update({key: _json(value) for key, value in source.entries()})
    elif name.startswith("google.protobuf."):
        try:
            json_format.ParseDict(meanings(source.value), message)
        except (json_format.ParseError, ValueError, TypeError):
            source.complain(f"is not a valid {message.DESCRIPTOR.name}")
    else:
        _fill_fields(message, source, ignored)


def is_repeated(field: Any) -> bool:
    # protobuf 7 has only the first, and releases before 6 only the second.
    return bool(field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED)


def is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _fill_fields(message: Message, source: Input, ignored: tuple[str, ...]) -> None:
    fields, seen = message.DESCRIPTOR.fields, set()
    for key, value in source.entries():
        field = _field_named(fields, key)
        if field is None:
            # In `{name: A, value: x,y}` it is half of a secret, and in `{apiKey:x}` the whole.
            if value.value is None and (".env[" in source.path or not re.fullmatch(r"\w+", key)):
                source.complain("has a key with no value. Put a space after a colon, and quote a value with a comma")
            else:
                value.complain(f"is not a known field; {suggestion(key, (known.json_name for known in fields))}")
        elif (slot := field.containing_oneof or field).name in seen:
            value.complain(f"sets {slot.name} a second time")
        elif value.value is not None and field.name not in ignored:
            seen.add(slot.name)
            _set(message, field, value)


def _field_named(fields: Any, key: str) -> Any:
    if found := next((field for field in fields if key in (field.name, field.json_name)), None):
        return found
    snake = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", key)
    return next((field for names in _RENAMED if snake in names for field in fields if field.name in names), None)


def _set(message: Message, field: Any, source: Input) -> None:
    target = getattr(message, field.name)
    if is_map(field):
        key_field, value_field = field.message_type.fields
        for key, value in source.entries():
            typed = _scalar(key_field, Input(key, value.path, value.problems))
            if value_field.message_type:
                fill(target[typed], value)
            else:
                target[typed] = _scalar(value_field, value)
    elif is_repeated(field):
        for item in source.items():
            if field.message_type:
                fill(target.add(), item)
            else:
                target.append(_scalar(field, item))
    elif field.message_type:
        target.SetInParent()
        fill(
            target,
            source,
            ("uid", "version", "create_time", "update_time", "creation_timestamp") if field.name == "metadata" else (),
        )
    else:
        setattr(message, field.name, _scalar(field, source))


def _scalar(field: Any, source: Input) -> Any:
    if source.value is None:
        source.complain("is null. Give it a value or remove it")
    elif field.enum_type:
        by_number = field.enum_type.values_by_number.get(source.value) if type(source.value) is int else None
        names = field.enum_type.values_by_name
        if value := by_number or names.get(source.choice(list(names))):
            return value.number
    elif field.type == FieldDescriptor.TYPE_STRING:
        return _text(source)
    elif field.type == FieldDescriptor.TYPE_BOOL:
        return source.flag()
    elif field.type == FieldDescriptor.TYPE_BYTES:
        source.complain("is binary, which is not supported")
    else:
        return _number(field, source)
    return (
        field.default_value
        if not is_repeated(field)
        else {field.TYPE_STRING: "", field.TYPE_BYTES: b""}.get(field.type, 0)
    )


def _text(source: Input) -> str:
    text = source.text(hidden=".env[" in source.path)
    if re.search("[\ud800-\udfff]", text):
        source.complain("is not valid UTF-8")
        return ""
    return text


def _number(field: Any, source: Input) -> int | float:
    if field.cpp_type in (field.CPPTYPE_DOUBLE, field.CPPTYPE_FLOAT):
        if re.fullmatch(r"[-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]{1,2})?", str(source.value)):
            return float(source.value)
        source.complain("must be a number")
        return 0
    whole = int(source.value) if isinstance(source.value, float) and source.value.is_integer() else source.value
    bits = 32 if field.cpp_type in (field.CPPTYPE_INT32, field.CPPTYPE_UINT32) else 64
    lowest = 0 if field.cpp_type in (field.CPPTYPE_UINT32, field.CPPTYPE_UINT64) else -(2 ** (bits - 1))
    number = Input(whole, source.path, source.problems).integer(minimum=lowest) or 0
    if number >= lowest + 2**bits:
        source.complain(f"must be less than {lowest + 2**bits}")
        return 0
    return number


def _json(source: Input) -> Any:
    value = source.value
    if isinstance(value, dict):
        return {key: _json(item) for key, item in source.entries()}
    if isinstance(value, list):
        return [_json(item) for item in source.items()]
    if isinstance(value, str):
        return _text(source)
    exact = (
        abs(value) <= _EXACT_IN_A_DOUBLE
        if isinstance(value, int)
        else isinstance(value, float) and math.isfinite(value)
    )
    if value is None or exact:
        return value
    source.complain("is a value that JSON cannot carry exactly; quote it")
    return None
