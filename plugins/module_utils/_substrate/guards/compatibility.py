"""Whether one version can take over from another. Each finding has the name by which a user can override it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from ..._core.errors import refuse
from ..._upstream.outline import Outline
from ..live.migrations import breaking_statements, newest, number, statements
from .proto_changes import proto_breaks


@dataclass(frozen=True)
class Incompatibility:
    name: str
    difference: str


def proto_changes(old: Outline, new: Outline) -> Iterator[Incompatibility]:
    """Records are stored as protobuf, so additions and new names are harmless, and anything else is not."""
    return (Incompatibility(*found) for found in proto_breaks(old, new))


def migration_changes(applied: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Incompatibility]:
    """What keeps a version with the files `new` from taking a database on which `applied` have run."""
    known = {number(name): text for name, text in new.items()}
    for name, text in applied.items():
        if number(name) not in known:
            if number(name) < newest(new):
                yield Incompatibility(name, "it was applied, and the other version has dropped it")
            else:
                yield from _breaking(name, text, "it was applied, and the other version does not know it")
        elif statements(text) != statements(known[number(name)]):
            lines = difflib.ndiff(statements(text), statements(known[number(name)]))
            changed = [line[:200] for line in lines if line[0] in "+-"]
            yield Incompatibility(name, f"it was applied, and has been rewritten: {' '.join(changed[:6])}")
    done = set(map(number, applied))
    for name, text in new.items():
        if number(name) not in done and number(name) < newest(applied):
            yield Incompatibility(name, "it is new, but numbered before one that was applied")
        elif number(name) not in done and applied:
            yield from _breaking(name, text, "it would run while the installed API server keeps serving")


def database_change(old_image: str, new_image: str) -> Iterator[Incompatibility]:
    old, new = postgres_major(old_image), postgres_major(new_image)
    if old and new and old != new:
        yield Incompatibility("postgres", f"PostgreSQL {new} cannot open the data of PostgreSQL {old}")


def postgres_major(image: str) -> str:
    """By its tag, if that says."""
    tag = re.search(r":(\d+)[^/]*$", image.partition("@")[0])
    return tag[1] if tag else ""


def refuse_incompatible(heading: str, found: list[Incompatibility], allowed: Collection[str]) -> None:
    refuse(
        f"{heading}, so nothing was changed. To accept a difference, list its name in substrate_allow_incompatible:",
        (f"{item.name}: {item.difference}" for item in found if item.name not in allowed),
    )


def _breaking(name: str, text: str, context: str) -> Iterator[Incompatibility]:
    if breaking := list(breaking_statements(text)):
        yield Incompatibility(name, f"{context}, and it breaks the earlier schema: {'; '.join(breaking)[:400]}")
