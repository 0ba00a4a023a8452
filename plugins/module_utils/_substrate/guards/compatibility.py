"""Whether one version can take over from another. Each finding has the name by which a user can override it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from ..._core.errors import refuse
from ..._upstream.outline import Outline, differences
from ..live.migrations import breaking_statements, newest, number, statements

_FIELD = re.compile(r"\w+ \((?:optional )?(repeated )?(\S+)( in \w+)?\)")


@dataclass(frozen=True)
class Incompatibility:
    name: str
    difference: str


def proto_changes(old: Outline, new: Outline) -> Iterator[Incompatibility]:
    """Records are stored as protobuf, so additions and new names are harmless, and anything else is not."""
    renamed = _renamed_types(old, new)
    for found in differences(old, {_old_place(place, renamed): value for place, value in new.items()}):
        kind, subject, *rest = found.place.split()
        if found.is_addition or kind == "message" or (kind == "value" and found.second):
            continue
        if kind == "field" and found.second and _wire(found.first, {}) == _wire(found.second, renamed):
            continue
        yield Incompatibility(".".join([subject, *rest]), found.describe("the installed version", "the new one"))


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
            yield from _breaking(name, text, "the installed API server keeps serving while it runs")


def database_change(old_image: str, new_image: str) -> Iterator[Incompatibility]:
    old, new = (re.search(r":(\d+)[^/]*$", image.partition("@")[0]) for image in (old_image, new_image))
    if old and new and old[1] != new[1]:
        yield Incompatibility("postgres", f"PostgreSQL {new[1]} cannot open the data of PostgreSQL {old[1]}")


def refuse_incompatible(heading: str, found: list[Incompatibility], allowed: Collection[str]) -> None:
    refuse(
        f"{heading}, so nothing was changed. To accept a difference, list its name in substrate_allow_incompatible:",
        (f"{item.name}: {item.difference}" for item in found if item.name not in allowed),
    )


def _breaking(name: str, text: str, context: str) -> Iterator[Incompatibility]:
    if breaking := list(breaking_statements(text)):
        yield Incompatibility(name, f"{context}, and it breaks the earlier schema: {'; '.join(breaking)[:400]}")


def _wire(field: str, renamed: Mapping[str, str]) -> tuple[str, ...]:
    parts = _FIELD.fullmatch(field)
    return (parts[1] or "", renamed.get(parts[2], parts[2]), "oneof" if parts[3] else "") if parts else (field,)


def _renamed_types(old: Outline, new: Outline) -> dict[str, str]:
    """New name to old, where a field's type has gone and one that did not exist has taken its place."""
    old_types, new_types = ({place.split()[1] for place in outline} for outline in (old, new))
    renamed: dict[str, str] = {}
    while True:
        before = len(renamed)
        for place, field in new.items():
            if place.startswith("field") and (earlier := old.get(_old_place(place, renamed))):
                was, now = _wire(earlier, {})[1], _wire(field, {})[1]
                if was in old_types - new_types and now in new_types - old_types:
                    renamed.setdefault(now, was)
        if len(renamed) == before:
            return renamed


def _old_place(place: str, renamed: Mapping[str, str]) -> str:
    return " ".join(renamed.get(word, word) for word in place.split())
