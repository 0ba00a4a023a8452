"""The one way to change a cluster: plan, stop if nothing differs, lock, plan again, write, unlock.

Each plan passes the gate for losses, and the writer that a verb is given works only while the lock is held.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Self, TypeVar

from ..._core.losses import Gate, Loss
from ..._core.task import Task
from ..client.cluster import Cluster
from ..client.http import Conflict, Forbidden
from ..client.mutations import Mutations
from ..objects import Object, Ref, namespace_ref, skeleton
from .inventory import Inventory
from .last_change import sign
from .lock import Lock, new_holder
from .order import stage
from .outline import Outline
from .ownership import CREATED_BY
from .plan import Change
from .report import Report
from .review import Review
from .safekeeping import Safekeeping
from .writer import Writer

Answer = TypeVar("Answer")
_RACE_ATTEMPTS = 6


@dataclass(kw_only=True)
class Plan:
    """What a verb would do. A verb that must remember more makes a subclass."""

    changes: list[Change] = field(default_factory=list)
    removals: list[Change] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)
    # Work that no object's change shows, with one sentence for each. An approval covers their wording.
    deeds: list[str] = field(default_factory=list)
    # There is a record to save, or other work that needs no mention.
    other_work: bool = False
    # Nothing here differs, perhaps, but what follows will write on the strength of this plan.
    needs_lock: bool = False
    # With it, the namespaces and definitions that others need are written first, and the rest is planned again.
    inventory: Inventory | None = None

    @property
    def differs(self) -> bool:
        return self.other_work or bool(self.deeds) or any(change.writes for change in (*self.changes, *self.removals))

    @property
    def is_idle(self) -> bool:
        return not (self.differs or self.needs_lock)

    def outline(self) -> Outline:
        """What a person reviews. A verb whose later steps do more adds that."""
        changes = [*self.changes, *(change for change in self.removals if change.live)]
        return Outline(changes=changes, deeds=[*self.deeds], losses=[*self.losses], other_work=self.other_work)


AnyPlan = TypeVar("AnyPlan", bound=Plan)


@dataclass(frozen=True)
class Home:
    """Where the lock is: beside the record, and under its name. Its namespace is made if it is missing."""

    record: Ref
    owner: str
    labels: Mapping[str, str] = field(default_factory=dict)
    layer: str = ""
    # The record is to say who last changed what it lists.
    signed: bool = False


@dataclass
class Baton:
    """What a run of several tasks hands from each to the next."""

    holder: str = field(default_factory=new_holder)
    locked: bool = False
    reported_losses: list[str] = field(default_factory=list)
    approved: list[str] | None = None


class Reconciler:
    """A context manager, which gives up the lock at its end."""

    def __init__(
        self,
        task: Task,
        cluster: Cluster,
        home: Home,
        timeout: int | None,
        *,
        accepted: Collection[str] = (),
        keys: Mapping[Ref, tuple[str, ...]] | None = None,
        baton: Baton | None = None,
        report: Report | None = None,
        review: Review | None = None,
    ) -> None:
        """A platform gives its `keys`, if only `{}`. Then none of them, and no volume, goes except as a loss.

        With a `review`, the first plan is the one that is shown and approved.
        """
        self._review = review
        self.task, self.cluster, self.timeout, self._home = task, cluster, timeout, home
        self.report, self._baton = report or Report(task), baton or Baton()
        self._gate = Gate(task, accepted, self._baton.reported_losses)
        self._lock = Lock(task, cluster, home.record, self._baton.holder)
        safe = None if keys is None else Safekeeping(self._gate, keys)
        self.writer = Writer(task, cluster, self._lock, self.report, timeout, safe)

    def __enter__(self) -> Self:
        if self._baton.locked:
            self._baton.locked = False
            self._lock.resume()
        return self

    def __exit__(self, *_: object) -> None:
        self.unlock()

    def reconcile(
        self,
        plan: Callable[[], AnyPlan],
        write: Callable[[AnyPlan], object],
        *,
        first: AnyPlan | None = None,
        still_holds: Callable[[AnyPlan], bool] = lambda _first: False,
        is_part: bool = False,
    ) -> AnyPlan:
        """Returns the plan that was carried out, or in check mode only reported. The lock stays until the end.

        `first` is a plan that the caller has just made. `still_holds` can spare the second plan.
        With `is_part`, it may do only what the plan that was approved earlier in the run has.
        """
        is_whole = bool(self._review and self._review.is_new)
        is_part = is_part or is_whole

        def judged(made: AnyPlan) -> AnyPlan:
            if is_whole:
                self.submit(made)
                return made
            self._gate.judge(made.losses)
            if is_part and self._review and self._review.approved is not None and not self.task.check_mode:
                self._review.require_within(made.outline())
            return made

        made = judged(first or despite_races(plan))
        if self.task.check_mode or made.is_idle:
            return self._only_report(made)
        current = [made] if not self._take_lock() or still_holds(made) else []

        def attempt() -> AnyPlan:
            nonlocal is_whole
            made = current.pop() if current else judged(plan())
            is_whole = False  # From here on, a plan lacks what this run has written.
            self._gate.report(made.losses)
            if made.inventory and any(change.unvalidated for change in made.changes):
                self.writer.write([change for change in made.changes if stage(change) == 0], made.inventory)
                made = judged(plan())
            if made.is_idle:
                return self._only_report(made)
            write(made)
            return made

        return despite_races(attempt)

    def submit(self, plan: Plan) -> None:
        """Shows the run's whole plan, and refuses it for a loss or for want of approval."""
        if self._review:
            self._review.present(plan.outline())
        self._gate.judge(plan.losses)
        if self._review:
            self._review.require_approval()

    def refuse_losses(self, losses: list[Loss]) -> None:
        """For a refusal that should come before some slow preparation."""
        self._gate.judge(losses)

    def check(self) -> None:
        """For a wait, which should end with the playbook or the lock."""
        self._lock.check()

    def unblock(self, pod: Object, layer: str = "") -> None:
        """It needs no second plan, since only this very pod can be deleted."""
        self._take_lock()
        self.writer.remove(
            [Change(Ref.of(pod), "deleted", layer, pod, reason="it was unready and blocked the rollout")]
        )

    def ensure_namespace(self, name: str, labels: Mapping[str, str]) -> None:
        """Only a create marks it as ours. The lock's own comes before the lock."""
        ref = namespace_ref(name)
        try:
            if self.cluster.get(ref):
                return
        except Forbidden:  # Whoever may not read it could not make it either.
            return
        body = skeleton(ref, labels=dict(labels), annotations={CREATED_BY: self._home.owner})
        try:
            made = Mutations(self.cluster, self._lock.check).create(body)
        except Conflict:
            return
        self.report.add([Change(ref, "created", self._home.layer, after=made)])
        if self._review:
            self._review.disregard(name)

    def clear_lock(self) -> None:
        """For a removal that finds its work done. A run that was killed at its very end has left its Lease."""
        if not (self.task.check_mode or self._lock.held):
            self._lock.take_if_abandoned()

    def hand_on(self) -> None:
        """Leave the lock, if it is held, for the run's next task."""
        self._sign()
        self._baton.locked = self._lock.held
        self._baton.approved = self._review.approved if self._review else None
        self._baton.reported_losses += [loss["name"] for loss in self.task.result.get("losses", [])]
        self._lock.hand_on()

    def unlock(self) -> None:
        if self._lock.held:
            try:
                self._sign()
            finally:
                self._lock.release()

    def _sign(self) -> None:
        if self._home.signed and self._lock.held and self.task.result["changed"]:
            sign(self.task, self.cluster, self.writer, self._home.record)

    def _take_lock(self) -> bool:
        """Returns whether it had to be taken, so that another run may have written since the last look."""
        if self._lock.held:
            return False
        self.ensure_namespace(self._home.record.namespace, self._home.labels)
        self._lock.acquire(self.timeout)
        return True

    def _only_report(self, plan: AnyPlan) -> AnyPlan:
        self._gate.report(plan.losses)
        self.report.add([*plan.changes, *(change for change in plan.removals if change.live)])
        self.task.result["changed"] |= plan.differs
        return plan


def despite_races(attempt: Callable[[], Answer]) -> Answer:
    """Run something that reads, plans and writes, again if another writer got in between."""
    for _ in range(_RACE_ATTEMPTS - 1):
        try:
            return attempt()
        except Conflict:
            time.sleep(0.2)
    return attempt()
