"""Turns steps into a plan's outline, a task's result and its diff."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..._core.errors import some
from ..._core.libraries import may_be_missing
from ..._core.results import Kept
from ..._core.task import Task
from ..._kube.apply.outline import Line, Outline
from ..._kube.apply.report import tally
from ..canonical import shown
from ..records import Record
from ..servers.ax_effects import OPEN, allows_everything
from .decisions import Decision

with may_be_missing():
    import yaml

# A record's digest covers its `env` values, with no salt.
_DIGESTS = re.compile(r" \(its digest was [^)]*\)")


def add_records(outline: Outline, steps: list[Decision]) -> Outline:
    for step in steps:
        reason = _DIGESTS.sub("", step.reason)
        if step.outcome == "kept":
            outline.kept.append(Kept(str(step.key), reason))
        elif step.outcome in ("created", "updated", "deleted"):
            document = step.wanted and shown(step.wanted.message, step.live and step.live.message, "(changed)")
            covered = [step.live and step.live.identity, document]
            outline.lines.append(Line(str(step.key), step.outcome, step.key.as_result(), covered, reason=reason))
    outline.documents = lambda: [{"kind": step.key.kind, **shown(step.wanted.message)} for step in steps if step.wanted]
    return outline


def report(task: Task, steps: list[Decision], protos: dict[str, str]) -> None:
    task.result["records"] = entries = [_describe(step) for step in steps]
    task.result["msg"] = tally(entries) if entries else "no records"
    if task.diff_mode:
        task.result["diff"] = [_diff(step) for step in steps if step.outcome in ("created", "updated", "deleted")]
    for step in steps:
        if step.outcome == "kept":
            task.warn(f"{step.key} was kept: {step.reason}.")
        if step.caveat:
            task.warn(f"{step.key} is {step.outcome}, but {step.caveat}.")
    warn_of_open_gateways(task, (step.wanted for step in steps if step.wanted))
    note_other_protos(task, steps, protos)


def warn_of_open_gateways(task: Task, records: Iterable[Record]) -> None:
    for record in filter(allows_everything, records):
        task.warn(f"{record.key} {OPEN}. List its hosts under spec.egress.allowlist.hosts, or `*` if that is meant.")


def note_other_protos(task: Task, steps: Iterable[Decision], protos: dict[str, str]) -> None:
    remaining = (step for step in steps if step.outcome != "deleted")
    if old := [step.key for step in remaining if step.settled and step.settled.proto != protos[step.key.side]]:
        task.note(
            "Registered under another version of the server's API, which needs no action: "
            f"{some(sorted(map(str, old)))}."
        )


def _describe(step: Decision) -> dict[str, str]:
    record = step.wanted or step.live
    facts = {
        "reason": "; ".join(filter(None, (step.reason, step.caveat))),
        "digest": record and record.digest,
        "identity": step.settled.identity if step.settled else "",
        "proto": step.settled and step.settled.proto,
    }
    return {**step.key.as_result(), "outcome": step.outcome, **{name: text for name, text in facts.items() if text}}


def _diff(step: Decision) -> dict[str, str]:
    return {
        "before_header": str(step.key),
        "after_header": f"{step.key} ({step.outcome})",
        "before": _text(step.live, step.wanted, "(hidden: old value)"),
        "after": _text(step.wanted, step.live, "(hidden: new value)"),
    }


def _text(record: Record | None, other: Record | None, when_different: str) -> str:
    if record is None:
        return ""
    document = shown(record.message, other and other.message, when_different)
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=120)
