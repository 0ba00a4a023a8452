"""A config as a pack holds it: with no value in it, and with a variable's name wherever that variable is the value."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from ..._core.inputs import Input
from ..._kube.objects import Object
from .places import Place, is_secret, value_at, variable_for
from .shape import FILE

Environment = Mapping[str, str]

# `{$env: [NAME], $else: default}` is the first of these that is set. `{$when: [NAME], $then: part}` needs one to be.
ENV, ELSE, WHEN, THEN = "$env", "$else", "$when", "$then"


@dataclass(frozen=True)
class Gap:
    """A place that the template cannot fill, so that a variable must."""

    place: Place
    # The environment variables that it depends on. A secret that is written into the config has none.
    causes: list[str]
    # Otherwise the config has nothing there while those are unset.
    always: bool

    @property
    def variable(self) -> str:
        return variable_for(self.place)[0]

    @property
    def advice(self) -> str:
        cause = f"is computed from {', '.join(self.causes)}" if self.causes else "is a secret"
        return (
            f"{'.'.join([self.variable, *variable_for(self.place)[1]])}: must be given in full with this pack. "
            f"The pack cannot hold {'.'.join(self.place)} of {FILE}, which {cause}"
        )

    def is_filled_by(self, variables: Input) -> bool:
        """An explicit `[]` or `{}` on the way to it counts too."""
        inner = variable_for(self.place)[1]
        start, given = self.place[: len(self.place) - len(inner)], variables[self.variable].parsed()
        on_the_way = [value_at(given, inner[:depth], start) for depth in range(len(inner) + 1)]
        return any(value in ([], {}) for value in on_the_way) or on_the_way[-1] not in (None, "")


@dataclass(frozen=True)
class Template:
    config: Object
    gaps: list[Gap]
    read: list[str]
    # Read, and with no effect on the config that could be seen.
    unfollowed: list[str]
    lists_all: bool

    def to_record(self) -> Object:
        return {
            "config": self.config,
            "gaps": [asdict(gap) | {"place": list(gap.place)} for gap in self.gaps],
            "read": self.read,
            "unfollowed": self.unfollowed,
            "listsAll": self.lists_all,
        }

    @classmethod
    def from_record(cls, record: Input) -> Template:
        gaps = [
            Gap(gap["place"].texts(), list(gap["causes"].texts()), gap["always"].flag())
            for gap in record["gaps"].items()
        ]
        config = {key: entry.value for key, entry in record["config"].entries()}
        names = (list(record[key].texts()) for key in ("read", "unfollowed"))
        return cls(config, gaps, next(names), next(names), record["listsAll"].flag())

    def fill(self, environment: Environment) -> Object:
        return fill(self.config, environment) or {}

    def open_gaps(self, variables: Input, environment: Environment) -> Iterator[Gap]:
        filled = self.fill(environment)
        for gap in self.gaps:
            # A secret that nobody gives a value is refused only if something needs it, which the rules decide.
            left_to_the_rules = gap.place[0] == "secrets" and is_secret(gap.place)
            matters = (gap.always and not left_to_the_rules) or any(map(environment.get, gap.causes))
            if matters and value_at(filled, gap.place) in (None, "") and not gap.is_filled_by(variables):
                yield gap

    def refusals(self, environment: Environment) -> Iterator[str]:
        for name in filter(environment.get, self.unfollowed):
            yield (
                f"jr2_env.{name}: {FILE} reads it in a way that the pack cannot follow. Run jr2_pack.yml with it set, "
                "to learn which variables must stand in for it, or leave it out if it changes nothing"
            )


def fill(template: Any, environment: Environment) -> Any:
    """None stands for a part that is left out."""
    if isinstance(template, list):
        return [item for each in template if (item := fill(each, environment)) is not None]
    if not isinstance(template, dict):
        return template
    if ENV in template:
        found = [environment[name] for name in template[ENV] if name in environment]
        return next(filter(None, found), template.get(ELSE, "" if found else None))
    if WHEN in template:
        return fill(template[THEN], environment) if any(map(environment.get, template[WHEN])) else None
    return {key: item for key, each in template.items() if (item := fill(each, environment)) is not None}
