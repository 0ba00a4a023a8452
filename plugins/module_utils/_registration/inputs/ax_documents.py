"""A Workspace, Gateway or Model as `ax apply` takes it, and as the server stores it."""

from __future__ import annotations

import re
from typing import Any

from ..._core.inputs import Input
from ..._core.scalars import Unquoted
from ..._upstream.ax import PACKAGE
from ..._upstream.schema import Message, Schema, field_of
from ..canonical import digest_of
from ..records import AX_KINDS, Key, Record
from .parsing import fill

_API_VERSION = "ax.io/v1alpha1"
# AX checks no name. But its store joins atespace and name with a colon, and `*` means every atespace.
_NAME = r"[^\s:/*]{1,253}"
_SECRET_NAME = r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?"


def read_ax_record(schema: Schema, source: Input, only_kind: str = "") -> Record | None:
    if source["kind"].value == "Task":
        source.complain(
            "is a Task. Tasks are the application's to create: only Workspaces, Gateways and Models register"
        )
        return None
    kinds = (only_kind,) if only_kind else AX_KINDS
    kind = source["kind"].choice(kinds, required=not only_kind) or only_kind
    if kind not in kinds:
        return None
    message = schema.message(f"{PACKAGE}.{kind}")()
    earlier = len(source.problems)
    fill(message, _without_shorthands(kind, source))
    record = ax_record(kind, message, stored=False)
    if len(source.problems) == earlier:
        _check(record, source)
    return record


def ax_record(kind: str, given: Message, stored: bool = True) -> Record:
    message = type(given)()
    message.CopyFrom(given)
    created = field_of(given, "metadata", "creation_timestamp").ToJsonString()
    message.metadata.ClearField("creation_timestamp")
    message.metadata.atespace = given.metadata.atespace or "default"
    message.api_version, message.kind = given.api_version or _API_VERSION, given.kind or kind
    key = Key(kind, message.metadata.atespace, message.metadata.name)
    return Record(key, digest_of(message), created if stored else "", message)


def _without_shorthands(kind: str, source: Input) -> Input:
    given = source["spec"]
    if not isinstance(given.value, dict):
        return source
    spec: dict[str, Any] = dict(given.value)
    if kind == "Workspace" and isinstance(spec.get("mcp"), list):
        spec["mcp"] = {"servers": spec["mcp"]}
    if kind == "Model":
        references = [spec.pop(key, None) for key in ("secretKey", "secret_key", "secretKeyRef")]
        if isinstance(spec.pop("apiKey", None), dict):
            references.append(given["apiKey"].fields("secretKeyRef")["secretKeyRef"].value)
        elif given["apiKey"].given:
            given["apiKey"].complain("must hold secretKeyRef. The key itself belongs in a Secret")
        references = [reference for reference in references if reference not in (None, "")]
        if len(references) > 1:
            given.complain("names its Secret more than once")
        for reference in references[:1]:
            is_name = isinstance(reference, str | Unquoted)
            spec["secretKey"] = {"name": reference, "key": reference} if is_name else reference
    return source.holding({**source.value, "spec": spec})


def _check(record: Record, source: Input) -> None:
    if record.message.api_version != _API_VERSION:
        source["apiVersion"].complain(f"must be {_API_VERSION}")
    for part in ("atespace", "name"):
        name = Input(getattr(record.key, part), source["metadata"][part].path, source.problems)
        name.matching(_NAME, "at most 253 characters, with no space, colon, slash or star", required=True)
    if record.key.kind == "Model":
        secret = field_of(record.message, "spec", "secret_key")
        if (secret.name or secret.key) and not (re.fullmatch(_SECRET_NAME, secret.name) and secret.key):
            source["spec"]["secretKey"].complain("must give the name of a Kubernetes Secret and a key in it")
