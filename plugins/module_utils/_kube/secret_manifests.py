"""Reads a Secret's manifest. A slip of the pen can put a value anywhere in it, even into a key, so whatever is not a
Secret's known structure is refused here, unseen, before a diff or the API server can repeat it."""

from __future__ import annotations

import base64
import binascii
import re
from collections.abc import Iterator

from .._core.inputs import Input
from .objects import Object, encode_data

SECRET_FIELDS = ("apiVersion", "kind", "metadata", "type", "immutable", "data", "stringData")
METADATA_FIELDS = (
    "name",
    "namespace",
    "labels",
    "annotations",
    "finalizers",
    "ownerReferences",
    "generateName",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
)
_OWNER_FIELDS = ("apiVersion", "kind", "name", "uid", "controller", "blockOwnerDeletion")
_DATA_KEY = r"[-._a-zA-Z0-9]{1,253}"
_LABEL_KEY = r"([-.a-zA-Z0-9]{1,253}/)?[-._a-zA-Z0-9]{1,63}"
_IN_BRACES = "Between braces, put a space after each colon, and quote a value that holds a comma"


def read_secret(source: Input) -> Object:
    """`source` has no null at its top or in its metadata, and nothing that the server sets."""
    source.fields(*SECRET_FIELDS)
    # The server would merge stringData into data, where no later apply could remove a key.
    data = {key: _base64(value) for key, value in _entries(source["data"])}
    data |= encode_data({key: _exact(value) for key, value in _entries(source["stringData"])})
    rest: Object = {"type": source["type"].matching(r"\S+", "one word")} if "type" in source else {}
    if "immutable" in source:
        rest["immutable"] = source["immutable"].flag()
    return {"metadata": _metadata(source["metadata"]), **rest, "data": data}


def _metadata(source: Input) -> Object:
    metadata: Object = {}
    for key, value in source.fields(*METADATA_FIELDS).entries():
        if key in ("labels", "annotations"):
            entries = _named(value, _LABEL_KEY) if value.value != [] else ()
            metadata[key] = {name: item.text(hidden=key == "annotations") for name, item in entries}
        elif key == "finalizers":
            metadata[key] = list(value.texts())
        elif key == "ownerReferences":
            metadata[key] = [_owner(item.fields(*_OWNER_FIELDS)) for item in value.items()]
        elif key == "deletionGracePeriodSeconds":
            metadata[key] = value.integer()
        elif key in METADATA_FIELDS:
            metadata[key] = value.text()
    return metadata


def _owner(source: Input) -> Object:
    given = (key for key in _OWNER_FIELDS if source[key].given)
    return {key: source[key].text() if key in _OWNER_FIELDS[:4] else source[key].flag() for key in given}


def _named(source: Input, pattern: str) -> Iterator[tuple[str, Input]]:
    for number, (key, value) in enumerate(source.entries(), 1):
        if re.fullmatch(pattern, key):
            yield key, value
        else:
            source.complain(f"the key of entry {number} is not made of letters, digits, -, _ and . alone. {_IN_BRACES}")


def _entries(source: Input) -> Iterator[tuple[str, Input]]:
    for key, value in _named(source, _DATA_KEY):
        # In `{pin: 12,34}` the key with no value is the end of the value before it.
        if value.value is None and (number := [*map(str, source.value)].index(key)):
            source.complain(f"entry {number + 1} is empty; give it a value or remove the key. {_IN_BRACES}")
        else:
            yield key, value


def _exact(value: Input) -> str:
    """An empty text is a value here. A null is most often a variable that nobody set."""
    text = "" if value.value == "" else value.secret()
    if re.search("[\ud800-\udfff]", text):
        value.complain("is not UTF-8 text; give it as base64 under data")
        return ""
    return text


def _base64(value: Input) -> str:
    try:
        return base64.b64encode(base64.b64decode("".join(_exact(value).split()), validate=True)).decode()
    except (binascii.Error, ValueError):
        value.complain("is not base64; put plain text under stringData")
        return ""
