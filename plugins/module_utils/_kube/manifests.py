"""Reads a user's manifests into the form that is applied."""

from __future__ import annotations

import base64
import binascii
import json
from collections.abc import Iterator
from typing import Any

import yaml

from .._core.inputs import Input
from .objects import LAST_APPLIED, Object, Ref, encode_data

MAX_DATA_BYTES = 1 << 20
_SET_BY_THE_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
_TEXT_MAPS = ("labels", "annotations", "matchLabels", "nodeSelector")
# Templating gives text on ansible-core before 2.19, and so does a survey.
_INTEGERS = (
    "replicas",
    "containerPort",
    "nodePort",
    "backoffLimit",
    "completions",
    "parallelism",
    "minReplicas",
    "maxReplicas",
    "activeDeadlineSeconds",
    "terminationGracePeriodSeconds",
    "runAsUser",
    "runAsGroup",
    "fsGroup",
    "port",
    "targetPort",
    "initialDelaySeconds",
    "periodSeconds",
    "timeoutSeconds",
    "failureThreshold",
)


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Like Kubernetes, it leaves dates and a bare `=` as text."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_yaml_str)


def parse_documents(source: Input) -> list[Any]:
    try:
        documents = yaml.load_all(source.value.removeprefix("\ufeff"), _Loader)
        return [document for document in documents if document is not None]
    except yaml.YAMLError as error:  # Its own message quotes the text, which can be a Secret's.
        mark = getattr(error, "problem_mark", None)
        source.complain(f"is not valid YAML{f' at line {mark.line + 1}' if mark else ''}")
        return []


def read_manifests(source: Input) -> Iterator[tuple[Input, Object]]:
    """Accepts objects, lists of them, `kind: List` and YAML text, nested in any way."""
    if isinstance(source.value, str):
        documents = parse_documents(source)
        if not documents or not all(isinstance(document, dict | list) for document in documents):
            source.complain("must be an object, or YAML text that holds objects")
            return
        source = Input(documents, source.path, source.problems)
    if isinstance(source.value, list):
        for item in source.items():
            yield from read_manifests(item)
    elif not isinstance(source.value, dict):
        source.complain("must be an object with apiVersion, kind and metadata.name")
    elif str(source["kind"].value).endswith("List") and "items" in source:
        for item in source["items"].items():
            yield from read_manifests(item)
    elif body := _normalized(source):
        yield source, body


def size_problem(body: Object) -> str:
    if body["kind"] not in ("Secret", "ConfigMap"):
        return ""
    size = sum(len(value.encode()) for value in (body.get("data") or {}).values())
    size = size * 3 // 4 if body["kind"] == "Secret" else size
    return f"holds {size} bytes, and Kubernetes stores at most 1 MiB" if size > MAX_DATA_BYTES + 2 else ""


def _normalized(source: Input) -> Object | None:
    identity = [
        field.text(required=True) for field in (source["apiVersion"], source["kind"], source["metadata"]["name"])
    ]
    if not all(identity):
        return None
    ref = Ref(*identity)
    convert = ref.built_in and not ref.is_a("CustomResourceDefinition")
    body = {key: _converted(source[key], key, convert or key == "metadata") for key in source.value if key != "status"}
    body = {key: value for key, value in body.items() if value is not None}
    metadata = {key: value for key, value in body["metadata"].items() if key not in _SET_BY_THE_SERVER}
    body["metadata"] = {**metadata, "name": ref.name, "namespace": source["metadata"]["namespace"].text()}
    body["metadata"].get("annotations", {}).pop(LAST_APPLIED, None)
    if ref.is_a("ConfigMap") and "data" in body:
        body["data"] = source["data"].text_map()
    if ref.is_a("Secret"):
        # The server would merge stringData into data, where no later apply could remove a key.
        body.pop("stringData", None)
        body["data"] = {key: _base64(value) for key, value in source["data"].entries()}
        body["data"] |= encode_data({key: _exact(value) for key, value in source["stringData"].entries()})
    if ref.built_in and (problem := size_problem(body)):
        source.complain(problem)
    try:
        json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError):
        source.complain("holds a value that JSON cannot carry, such as binary data")
    return body


def _converted(source: Input, key: str, known_schema: bool) -> Any:
    value = source.value
    if not known_schema or key in ("data", "stringData", "binaryData", "parameters", "volumeAttributes", "options"):
        return value
    if isinstance(value, dict):
        if key in _TEXT_MAPS or (key == "selector" and not any(isinstance(v, dict | list) for v in value.values())):
            return source.text_map()
        return {name: _converted(child, name, True) for name, child in source.entries() if child.value is not None}
    if isinstance(value, list):
        return [_converted(item, key, True) for item in source.items()]
    if key in _INTEGERS and isinstance(value, str) and value.removeprefix("-").isdecimal():
        return int(value)
    is_variable = key == "value" and ".env[" in source.path
    return source.text() if is_variable or key in ("image", "args", "command") else value


def _exact(value: Input) -> str:
    """An empty text is a value here. A null is most often a variable that nobody set."""
    return "" if value.value == "" else value.secret()


def _base64(value: Input) -> str:
    try:
        return base64.b64encode(base64.b64decode("".join(_exact(value).split()), validate=True)).decode()
    except (binascii.Error, ValueError):
        value.complain("is not base64; put plain text under stringData")
        return ""
