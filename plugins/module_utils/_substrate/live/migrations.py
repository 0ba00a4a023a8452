"""Reads Goose migration files, and finds changes that another version of the API server cannot live with."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

_COMMENT = re.compile(r"--[^\n]*|/\*.*?\*/", re.DOTALL)
_DOWN = re.compile(r"--\s*\+goose\s+down", re.IGNORECASE)
_BREAKING = re.compile(
    r"\bdrop (table|schema|type|view)\b|^truncate\b"
    r"|^alter table .*(\bdrop (?!constraint|not null|default)|\brename\b|\bset not null\b"
    r"|\balter (column )?\S+ (set data )?type\b)",
    re.IGNORECASE,
)
_ADDED_COLUMN = re.compile(r"\badd (?!constraint|check)(?:\([^)]*\)|[^,])*", re.IGNORECASE)


def number(name: str) -> int:
    digits = re.match(r"\d+", name)
    return int(digits[0]) if digits else 0


def newest(migrations: Mapping[str, str]) -> int:
    return max(map(number, migrations), default=0)


def statements(text: str) -> list[str]:
    """Those that migrate forward, without comments or layout."""
    forward = _COMMENT.sub(" ", _DOWN.split(text)[0])
    return [words for statement in forward.split(";") if (words := " ".join(statement.split()))]


def breaking_statements(text: str) -> Iterator[str]:
    """Those after which a server written for the earlier schema can no longer read or write."""
    for statement in statements(text):
        added = _ADDED_COLUMN.findall(statement.lower()) if statement.lower().startswith("alter table") else []
        required = any("not null" in column and not re.search("default|generated", column) for column in added)
        if required or _BREAKING.search(statement):
            yield statement
