"""Reads the options that `apply` and `readiness_info` share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from .._core.inputs import Input
from .._kube.objects import Ref
from .._readiness.evaluate import Rule, syntax_error

DEFAULT_TIMEOUT = 180


@dataclass(frozen=True)
class TargetedRule:
    source: Input
    kind: str
    name: str
    rule: Rule


def read_rules(source: Input) -> list[TargetedRule]:
    rules = []
    for item in source.items():
        item.fields("kind", "name", "ready_when", "failed_when")
        expressions = [item[key].text() for key in ("ready_when", "failed_when")]
        for key, expression in zip(("ready_when", "failed_when"), expressions, strict=True):
            if expression and (error := syntax_error(expression)):
                item[key].complain(f"is not JMESPath: {error}")
        if not any(expressions):
            item.complain("needs ready_when or failed_when")
        rules.append(TargetedRule(item, item["kind"].text(required=True), item["name"].text(), Rule(*expressions)))
    return rules


def assign_rules(rules: list[TargetedRule], refs: Iterable[Ref]) -> dict[Ref, Rule]:
    """A rule for a name wins over one for its kind."""
    assigned: dict[Ref, Rule] = {}
    subjects = list(refs)
    for rule in sorted(rules, key=lambda rule: bool(rule.name)):
        matched = [ref for ref in subjects if ref.kind == rule.kind and rule.name in ("", ref.name)]
        if subjects and not matched:
            rule.source.complain("matches none of the objects")
        assigned.update(dict.fromkeys(matched, rule.rule))
    return assigned
