"""The records that outlive a teardown, as far as the API can still say."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from ..._core.errors import Failure, some
from ..._upstream.schema import field_of
from ..steps.run import Run


@dataclass
class Retained:
    # Why the API could not be asked, or "".
    unreachable: str = ""
    templates_by_config: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    locations: set[str] = field(default_factory=set)
    actors: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)

    def needs_config(self, name: str) -> str:
        if self.unreachable:
            return "the API cannot be asked whether a retained template names it"
        templates = self.templates_by_config.get(name)
        return f"the retained templates {some(templates)} name it" if templates else ""

    def listing(self) -> dict[str, str]:
        kept = {f"the buckets {some(sorted(self.locations))}".strip(): "they hold actors' and golden snapshots"}
        if self.unreachable:
            return {**kept, "every actor, template and golden snapshot": f"they cannot be listed: {self.unreachable}"}
        templates = sorted(name for names in self.templates_by_config.values() for name in names)
        for what, names in (
            ("actors", self.actors),
            ("templates", templates),
            ("golden and other snapshots", self.tags),
        ):
            if names:
                kept[f"the {what} {some(names)}"] = "a new install finds them"
        return kept


def read_templates(run: Run) -> Retained:
    retained = Retained()
    try:
        with run.substrate() as substrate:
            for name, template in substrate.templates().items():
                retained.templates_by_config[field_of(template, "sandbox_config", "config_name")].append(str(name))
                retained.locations.add(field_of(template, "snapshot_config|snapshots_config", "storage_location"))
    except Failure as failure:
        return Retained(str(failure))
    return retained


def read_retained(run: Run) -> Retained:
    retained = read_templates(run)
    try:
        if not retained.unreachable:
            with run.substrate() as substrate:
                retained.actors = sorted(str(actor.name) for actor in substrate.actors())
                retained.tags = sorted(str(tag.name) for tag in substrate.tags())
    except Failure as failure:
        return Retained(str(failure))
    return retained
