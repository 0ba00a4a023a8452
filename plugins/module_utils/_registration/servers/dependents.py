"""What would break without a template. The server does not look before it deletes one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ..._core.errors import some
from ..._upstream.substrate_records import GOLDEN_ATESPACE, Actor, Name, Tag
from ..records import Key, Record
from .server import Objection


def dependents(templates: list[Record], actors: list[Actor], tags: list[Tag]) -> dict[Key, Objection]:
    naming: defaultdict[Name, set[Name]] = defaultdict(set)
    for actor in actors:
        naming[actor.template].add(actor.name)
    actors_under, tags_under, found = _by_template_uid(actors), _by_template_uid(tags), {}
    for template in templates:
        users, uid = naming[Name(template.key.atespace, template.key.name)], template.identity
        groups = {
            "these actors use it": users,
            "these actors used it before, and may still need its golden snapshot": actors_under[uid] - users,
            "these Tags could start no actor without it": tags_under[uid],
        }
        # Its golden actor and golden Tag go with it.
        others = {why: names - {Name(GOLDEN_ATESPACE, uid)} for why, names in groups.items()}
        if reasons := [f"{why}: {some(sorted(names))}" for why, names in others.items() if names]:
            found[template.key] = Objection("; ".join(reasons), in_use=True)
    return found


def _by_template_uid(records: Iterable[Actor | Tag]) -> defaultdict[str, set[Name]]:
    names = defaultdict(set)
    for record in records:
        for uid in record.template_uids:
            names[uid].add(record.name)
    return names
