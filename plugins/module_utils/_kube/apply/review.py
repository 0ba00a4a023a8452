"""Shows a run's plan, and holds the run to the plan that was approved."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass

from ..._core.errors import Failure, refuse
from ..._core.inputs import Input
from ..._core.plan_text import PAUSE, REVIEW, as_text
from ..._core.task import Task
from ..client.access import Access
from ..default_account import default_account_ref
from ..objects import Object, namespace_ref
from .concealment import COVERING, Concealer
from .outline import Line, Outline

_EXPECT = "agentinfra_expect_plan"
_BOOKKEEPING = "The collection's record in the cluster is brought up to date."


@dataclass(frozen=True)
class ReviewOptions:
    # Empty if any plan will do.
    expected: tuple[str, ...] = ()
    with_manifests: bool = False
    fail_on_change: bool = False

    @classmethod
    def read(cls, variables: Input) -> ReviewOptions:
        with_manifests = bool(variables["agentinfra_plan_path"].text())
        return cls(_read_digests(variables[_EXPECT]), with_manifests, variables["agentinfra_fail_on_change"].flag())


def _read_digests(given: Input) -> tuple[str, ...]:
    digests: list[str] = []
    for item in given.words():
        words = str(item.value or "").lower().replace(",", " ").split()
        if not all(re.fullmatch("[0-9a-f]{64}", word) for word in words):
            item.complain("must be a digest: the 64 digits and letters after `Plan digest:`")
        digests += words
    # A blank must not mean unset, or a digest that got lost on its way would approve everything.
    if given.value is not None and not digests:
        given.complain("is empty. Give it the digests of the approved plans, or remove it to apply any plan")
    return tuple(digests)


class Review:
    """One for each plan that a person approves, which can take several reconcilers or tasks to carry out."""

    def __init__(self, task: Task, access: Access, title: str, options: ReviewOptions) -> None:
        if options.fail_on_change and not task.check_mode:
            raise Failure("agentinfra_fail_on_change is for a run with --check, so nothing was changed. Add --check.")
        self._task, self._access, self._title, self._options = task, access, title, options
        self._conceal = Concealer(task.shown)
        self.is_new = True
        # The marks of the approved plan's parts. None if no approval is needed.
        self.approved: list[str] | None = None
        self._lines: list[Line] = []
        self._made_for_the_lock: set[str] = set()

    def resume(self, approved: list[str] | None) -> None:
        """An earlier task of the run has shown the plan."""
        self.is_new, self.approved = False, approved

    def disregard(self, namespace: str) -> None:
        """The run has made it since the first plan, and Kubernetes makes its account."""
        refs = (namespace_ref(namespace), default_account_ref(namespace))
        self._made_for_the_lock |= {self._conceal.text(str(ref)) for ref in refs}

    def present(self, outline: Outline) -> None:
        """Again only if the plan has become another."""
        made, result = self._made_for_the_lock, self._task.result
        lines = [line for line in self._lines if line.subject in made]
        lines += [line for line in outline.all_lines(self._conceal) if line.subject not in made]
        deeds = list(map(self._conceal.text, outline.deeds))
        if not deeds and all(line.covered is None for line in lines) and (outline.other_work or lines):
            deeds = [_BOOKKEEPING]
        marks = self._marks(outline, lines)
        # Two clusters can have one address, as behind a tunnel.
        cluster = [self._access.server, b"".join(self._access.ca.split()).hex()]
        digest = _hash([self._conceal.text(self._title), cluster, sorted(marks), deeds])
        self.is_new, self._lines = False, lines
        self.approved = list(marks) if self._options.expected else None
        if digest != result.get("plan_digest"):
            result.update({"plan_digest": digest, REVIEW: self._describe(outline, lines, deeds, digest)})
            self._task.progress(as_text(result[REVIEW]))

    def require_approval(self) -> None:
        """Of the plan that was presented last. One with nothing to do needs none, so a finished run can be repeated."""
        shown, expected = self._task.result[REVIEW], self._options.expected
        if shown["changed"] and expected and shown["plan_digest"] not in expected:
            raise Failure(
                f"The plan for {self._title} is not one that was approved, so nothing was changed. Its digest is "
                f"{shown['plan_digest']}, which {_EXPECT} does not list. The variables or the cluster have changed "
                "since the approval, or a run has carried out part of it. Review the plan above, and approve that."
            )
        if (
            shown["changed"]
            and not self._task.check_mode
            and (self._task.params.get("controller") or {}).pop(PAUSE, False)
        ):
            self._task.result[PAUSE] = True
            raise Failure("The task stopped to show its plan.")

    def require_within(self, outline: Outline) -> None:
        """For what is planned again once the writing has begun."""
        lines = [line for line in outline.all_lines(self._conceal) if not line.in_flux]
        approved = set(self.approved or ())
        refuse(
            f"The plan for {self._title} has changed since the run began, so nothing was changed. Plan again, and "
            "approve that. These differ from the approved plan:",
            (text for mark, text in self._marks(outline, lines).items() if mark not in approved),
        )

    def _marks(self, outline: Outline, lines: list[Line]) -> dict[str, str]:
        parts = [
            (f"{line.subject} would be {line.outcome}", line.covered) for line in lines if line.covered is not None
        ]
        parts += [(f"The loss {loss.name}", None) for loss in outline.losses]
        parts += [(self._conceal.text(fact), COVERING.text(fact)) for fact in outline.facts]
        return {_hash(part)[:32]: part[0] for part in parts}

    def _describe(self, outline: Outline, lines: list[Line], deeds: list[str], digest: str) -> Object:
        """`docs/review-and-approve.md` gives the keys, which `plan.json` has too."""
        text = self._conceal.text
        changes = [
            {**line.identity, "what": line.subject, "outcome": line.outcome}
            | {"fields": list(line.fields), "reason": text(line.reason)}
            for line in lines
        ]
        return {
            "title": self._title,
            "context": self._access.context,
            "server": self._access.server,
            "plan_digest": digest,
            "changed": bool(lines or deeds or outline.losses),
            "changes": changes,
            "restarts": list(dict.fromkeys([*(line.subject for line in lines if line.restarts), *outline.restarts])),
            "images": list(map(text, outline.images)),
            "workflows_added": outline.workflows_added,
            "workflows_removed": outline.workflows_removed,
            "deeds": deeds,
            "kept": [{"what": text(each.what), "reason": text(each.reason)} for each in outline.all_kept()],
            "losses": [{"name": loss.name, "cost": text(loss.cost)} for loss in outline.losses],
            "manifests": outline.manifests(self._conceal) if self._options.with_manifests else [],
        }


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
