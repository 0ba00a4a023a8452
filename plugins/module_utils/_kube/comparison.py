"""Compares objects by what matters: their content, and whether the server kept what it was sent."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from .objects import Object

QUANTITY = r"([0-9]+(?:\.[0-9]+)?)([kMGTPE]|[KMGTPE]i|m)?"
_BOOKKEEPING = ("managedFields", "resourceVersion", "generation", "uid", "creationTimestamp", "selfLink")


def content(body: Object) -> Object:
    metadata = {key: value for key, value in body["metadata"].items() if key not in _BOOKKEEPING and value}
    return {**{key: value for key, value in body.items() if key != "status"}, "metadata": metadata}


def dropped_fields(sent: Any, stored: Any, path: str = "") -> Iterator[str]:
    """The paths of what was sent and not stored, as happens behind a closed feature gate."""
    if isinstance(sent, dict) and isinstance(stored, dict):
        for key, value in sent.items():
            if key in stored:
                yield from dropped_fields(value, stored[key], f"{path}.{key}")
            elif _says_something(value):
                yield f"{path}.{key}".lstrip(".")
    elif isinstance(sent, list) and isinstance(stored, list):
        for index, item in enumerate(sent):
            # Admission can add and reorder items, so one is missed only if no stored item holds all of it.
            if index < len(stored) and not any(dropped_fields(item, stored[index])):
                continue
            name = item.get("name") if isinstance(item, dict) else None
            candidates = [
                other for other in stored if not name or (isinstance(other, dict) and other.get("name") == name)
            ]
            missed = [list(dropped_fields(item, other, f"{path}[{index}]")) for other in candidates]
            yield from min(missed, key=len, default=[f"{path}[{index}]".lstrip(".")])


def quantity(text: Any) -> Decimal | None:
    match = re.fullmatch(QUANTITY, str(text))
    if not match:
        return None
    number, suffix = Decimal(match[1]), match[2] or ""
    if suffix == "m":
        return number / 1000
    power = "KMGTPE".index(suffix[0].upper()) + 1 if suffix else 0
    return number * Decimal(1024 if suffix.endswith("i") else 1000) ** power


def _says_something(value: Any) -> bool:
    """The server leaves out false, 0 and empty values without dropping them."""
    return any(map(_says_something, value.values())) if isinstance(value, dict) else bool(value)
