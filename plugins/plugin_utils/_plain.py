"""Turns Ansible's tagged, lazy and encrypted values into built-in ones, which mean the same on every ansible-core."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from typing import Any

from ..module_utils._core.bounds import DEEPEST, TOO_DEEP
from ..module_utils._core.errors import Failure

_ENCRYPTED = ("AnsibleVaultEncryptedUnicode", "EncryptedString")


def plain(value: Any, name: str, depth: int = 0) -> Any:
    if depth > DEEPEST:
        raise Failure(f"{name} {TOO_DEEP}.")
    if type(value).__name__ in _ENCRYPTED:
        value = str(value)
    if isinstance(value, str):
        return str.encode(value, errors="surrogatepass").decode(errors="surrogatepass")
    if isinstance(value, Mapping):
        return {plain(key, name): plain(item, name, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [plain(item, name, depth + 1) for item in value]
    if isinstance(value, datetime.date):
        return value.isoformat().replace("+00:00", "Z")
    if value is None or isinstance(value, bool):
        return value
    for kind in (int, float):
        if isinstance(value, kind):
            return kind(value)
    if isinstance(value, bytes):
        raise Failure(f"{name} holds binary data. Give it as text, or as base64 where the field takes that.")
    str(value)  # An undefined value raises its own error here.
    raise Failure(f"{name} holds a {type(value).__name__}, which is not YAML data.")
