"""Shapes that several variables share."""

from __future__ import annotations

from typing import Any

from ..._core.inputs import Input
from ..._kube.objects import Object

_OBJECT_NAME = r"(?=.{1,253}$)[a-z0-9]([-a-z0-9.]*[a-z0-9])?"
DATA_KEY = r"[-._a-zA-Z0-9]{1,253}"


def object_name(source: Input, *, required: bool = False) -> str:
    return source.matching(_OBJECT_NAME, "a Kubernetes name: lowercase letters, digits, - and .", required=required)


def data_key(source: Input) -> str:
    return source.matching(DATA_KEY, "made of letters, digits, -, _ and .", required=True)


def image_reference(source: Input, *, required: bool = False) -> str:
    meaning = "written as registry/name:tag or with a whole @sha256: digest, and with no scheme, login or space"
    return source.matching(r"(?!.*://)[^\s@]+(@sha256:[0-9a-f]{64})?", meaning, required=required)


def optional_texts(source: Input) -> tuple[str, ...] | None:
    return source.texts() if source.given else None


def present(**values: Any) -> Object:
    """jr2 leaves an unset key out."""
    return {key: value for key, value in values.items() if value is not None and value != ""}


def exactly_one(source: Input, *keys: str) -> str:
    given = [key for key in keys if source[key].given]
    if len(given) != 1:
        source.complain(f"needs exactly one of {', '.join(keys)}")
    return given[0] if given else ""
