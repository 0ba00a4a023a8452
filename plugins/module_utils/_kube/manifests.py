"""Reads a user's manifests into the form that is applied."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from .._core.bounds import safe_path
from .._core.inputs import Input
from .._core.scalars import meanings
from .._core.yaml_text import read_yaml
from .._core.yaml_tree import KUBECTL
from .field_types import typed, typed_add_on, typed_definition
from .objects import LAST_APPLIED, Object, Ref
from .secret_manifests import read_secret

MAX_DATA_BYTES = 1 << 20
_SET_BY_THE_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")


def parse_documents(source: Input) -> list[Any]:
    """YAML text as kubectl reads it. `read_manifests` takes the documents, and `meanings` makes plain data of them."""
    return read_yaml(source, KUBECTL) or []


def find_objects(source: Input, *, in_text: bool = False) -> Iterator[Input]:
    """Accepts objects, YAML text, `kind: List`, and lists of all these."""
    if isinstance(source.value, str) and not in_text:
        documents = read_yaml(source, KUBECTL)
        if documents and all(isinstance(document, dict | list) for document in documents):
            yield from find_objects(source.holding(documents), in_text=True)
        elif documents is not None:
            source.complain("must be an object, or YAML text that holds objects")
    elif isinstance(source.value, list):
        for item in source.items():
            yield from find_objects(item, in_text=in_text)
    elif not isinstance(source.value, dict):
        source.complain("must be an object with apiVersion, kind and metadata.name")
    elif str(source["kind"].value).endswith("List") and "items" in source:
        for item in source["items"].items():
            yield from find_objects(_with_kind_of(source, item), in_text=in_text)
    else:
        yield source


def read_manifests(source: Input) -> Iterator[tuple[Input, Object]]:
    for found in find_objects(source):
        if body := _normalized(found):
            yield found, body


def size_problem(body: Object) -> str:
    if body["kind"] not in ("Secret", "ConfigMap"):
        return ""
    size = sum(len(value.encode(errors="replace")) for value in (body.get("data") or {}).values())
    size = size * 3 // 4 if body["kind"] == "Secret" else size
    return f"holds {size} bytes, and Kubernetes stores at most 1 MiB" if size > MAX_DATA_BYTES + 2 else ""


def _with_kind_of(listing: Input, item: Input) -> Input:
    """The API server leaves the kind out of the items of a list such as a ConfigMapList."""
    if not isinstance(item.value, dict) or item["kind"].given or item["apiVersion"].given:
        return item
    kind = str(listing["kind"].value).removesuffix("List")
    return item.holding({**item.value, "apiVersion": listing["apiVersion"].value, "kind": kind})


def _normalized(source: Input) -> Object | None:
    identity = [
        field.text(required=True) for field in (source["apiVersion"], source["kind"], source["metadata"]["name"])
    ]
    if not all(identity):
        return None
    ref = Ref(*identity)
    metadata = _without(source["metadata"].value, _SET_BY_THE_SERVER)
    given = source.holding({**_without(source.value, ("status",)), "metadata": metadata})
    if (ref.group, ref.kind) == ("", "Secret"):
        fields = read_secret(given)
    else:
        fields = {key: _field(ref, key, value) for key, value in given.entries()}
    if ref.is_a("CustomResourceDefinition") and not _is_a_definition(given["spec"]):
        return None
    body: Object = {**fields, "apiVersion": ref.api_version, "kind": ref.kind}
    body["metadata"] |= {"name": ref.name, "namespace": source["metadata"]["namespace"].text()}
    body["metadata"].get("annotations", {}).pop(LAST_APPLIED, None)
    if not ref.group and (problem := size_problem(body)):
        source.complain(problem)
    if not _fits_json(body):
        where = source.holding(None, source.path + safe_path(_way_to_misfit(body)))
        where.complain("holds a value that JSON cannot carry, such as .inf or text that is not UTF-8")
    return body


def _without(fields: Object, unwanted: tuple[str, ...]) -> Object:
    return {key: value for key, value in fields.items() if value is not None and key not in unwanted}


def _field(ref: Ref, key: str, source: Input) -> Any:
    if key == "data" and ref.is_a("ConfigMap"):
        return source.text_map()
    if key != "metadata" and ref.is_a("CustomResourceDefinition"):
        return typed_definition(source.value)
    if key == "metadata" or not ref.is_custom:
        return typed(source, key)
    return typed_add_on(source, key) if ref.built_in else meanings(source.value)


def _is_a_definition(spec: Input) -> bool:
    """These parts are read for the plan, before the API server has judged them."""
    schemas = [version["schema"]["openAPIV3Schema"] for version in spec["versions"].items()]
    parts = [(spec["group"], str), (spec["names"]["kind"], str), *((schema, dict) for schema in schemas)]
    misfits = [(part, kind) for part, kind in parts if part.value is not None and not isinstance(part.value, kind)]
    for part, kind in misfits:
        part.complain("must be text" if kind is str else "must be a map")
    return not misfits


def _fits_json(value: Any) -> bool:
    try:
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError):
        return False
    return True


def _way_to_misfit(value: Any) -> list[object]:
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return next(([step, *_way_to_misfit(child)] for step, child in children if not _fits_json(child)), [])
