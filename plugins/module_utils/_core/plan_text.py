"""Words a plan for the terminal, and for a pull request."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from .errors import some

Described = dict[str, Any]

# The result's key for the plan. The action takes it out.
REVIEW = "plan_review"
# A module cannot print as it goes. With this in its `controller` it stops before its first write, and returns it.
PAUSE = "pause_for_plan"
DIGEST_LINE = "Plan digest: "

_VERBS = {"created": "create", "updated": "update", "deleted": "delete"}
_SIGNS = {"created": "+", "updated": "!", "deleted": "-"}
_UNFINISHED = "**The run was refused, failed or was stopped, so this may not be all of its plan.**"


def as_text(plan: Described) -> str:
    lines = [f"Plan for {plan['title']}: {_tally(plan)}", f"Cluster: {_cluster(plan)}"]
    lines += [f"  {_change(change, 3)}" for change in plan["changes"]]
    for heading, items in _sections(plan):
        lines += [f"{heading}:", *(f"  {item}" for item in items)]
    return "\n".join(map(_one_line, [*lines, DIGEST_LINE + plan["plan_digest"]]))


def work_in(plan: Described) -> list[str]:
    return [_one_line(line) for line in (*(_change(change, 3) for change in plan["changes"]), *plan["deeds"])]


def as_markdown(host: str, plans: list[Described], complete: bool) -> str:
    """Whatever is not our own wording is code, in which nothing is markup, a mention or a link."""
    blocks = [f"# Host {_code(host)}", *([] if complete else [_UNFINISHED])]
    if complete and not plans:
        blocks.append("There is nothing to do.")
    for plan in plans:
        blocks += [f"## Plan for {_code(plan['title'])}", f"On {_code(_cluster(plan))}: {_tally(plan)}."]
        if lines := [_one_line(f"{_SIGNS[each['outcome']]} {_change(each, 20)}") for each in plan["changes"]]:
            fence = _fence("".join(lines), 3)
            blocks.append("\n".join([f"{fence}diff", *lines, fence]))
        for heading, items in _sections(plan):
            blocks += [f"### {heading}", "\n".join(f"- {_code(item)}" for item in items)]
        blocks.append(DIGEST_LINE + plan["plan_digest"])
    return "\n\n".join(blocks) + "\n"


def _cluster(plan: Described) -> str:
    return f"{plan['server']}, " + (f"context {plan['context']}" if plan["context"] else "with no context")


def _tally(plan: Described) -> str:
    counts = Counter(change["outcome"] for change in plan["changes"])
    parts = [f"{counts[outcome]} to {verb}" for outcome, verb in _VERBS.items() if counts[outcome]]
    return ", ".join(parts) or ("no object changes" if plan["changed"] else "nothing to do")


def _change(change: Described, most_fields: int) -> str:
    details = "; ".join(filter(None, (change["reason"], some(change["fields"], most_fields))))
    return f"{_VERBS[change['outcome']]} {change['what']}" + (f": {details}" if details else "")


def _sections(plan: Described) -> Iterator[tuple[str, list[str]]]:
    sections = {
        "Pods that restart": plan["restarts"],
        "Images to build": plan["images"],
        "Workflows that come": plan["workflows_added"],
        "Workflows that go": plan["workflows_removed"],
        "Other work": plan["deeds"],
        "What stays": [f"{each['what']}: {each['reason']}" for each in plan["kept"]],
        "Losses": [f"{each['name']}: {each['cost']}" for each in plan["losses"]],
    }
    return ((heading, items) for heading, items in sections.items() if items)


def _one_line(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    fence, pad = _fence(text, 1), " " if "`" in text else ""
    return f"{fence}{pad}{_one_line(text)}{pad}{fence}"
