"""Checks a custom object against a definition that is only planned, and that the server therefore cannot use yet."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..objects import Object, dig

_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "boolean": (bool,),
    "integer": (int, float),
    "number": (int, float),
}
_OF_EVERY_OBJECT = ("apiVersion", "kind", "metadata")


def defined_kind(definition: Object) -> tuple[str, str]:
    return dig(definition, "spec", "group"), dig(definition, "spec", "names", "kind")


def served_versions(definition: Object) -> list[str]:
    versions = dig(definition, "spec", "versions") or []
    return [f"{dig(definition, 'spec', 'group')}/{each.get('name')}" for each in versions if dig(each, "served")]


def misfits(body: Object, definition: Object) -> Iterator[str]:
    """Only unknown fields and wrong types. The server finds those before admission could mend anything."""
    if body["apiVersion"] not in served_versions(definition):
        yield f"its definition will not serve {body['apiVersion']}"
    for version in dig(definition, "spec", "versions") or []:
        schema = dig(version, "schema", "openAPIV3Schema")
        if schema and body["apiVersion"].endswith(f"/{version.get('name')}"):
            yield from _misfits(body, {**schema, "x-kubernetes-embedded-resource": True}, "")


def _misfits(value: Any, schema: Any, path: str) -> Iterator[str]:
    if value is None or not isinstance(schema, dict):
        return
    if type(value) not in _TYPES.get(str(schema.get("type")), (type(value),)):
        yield f"{path}: must be of the type {schema['type']}"
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _misfits(item, schema.get("items"), f"{path}[{index}]")
    elif isinstance(value, dict):
        known, others = schema.get("properties") or {}, schema.get("additionalProperties")
        for key, item in value.items():
            if key in _OF_EVERY_OBJECT and schema.get("x-kubernetes-embedded-resource"):
                continue
            if key in known or others:
                yield from _misfits(item, known.get(key, others), f"{path}.{key}")
            elif known and not schema.get("x-kubernetes-preserve-unknown-fields"):
                yield f"{path}.{key}: field not declared in schema"
