"""Carries out a plan under the lock: record, write in dependency order, check the replies, prune."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from ..._core.errors import Failure, TimedOut, some
from ..._core.poll import poll
from ..._core.task import Task
from ..._readiness.simple_kinds import definition_verdict
from ..._readiness.verdict import Observed
from ..client.cluster import Cluster, concurrently
from ..client.http import ApiError, Conflict, WebhookDown
from ..client.mutations import Mutations
from ..comparison import content
from ..evidence import naming_stuck_pods
from ..objects import DOMAIN, Object, Ref, dig, finalizers_of, is_terminating, skeleton
from .definitions import defined_kind, served_versions
from .inventory import LABELS, Inventory
from .lock import Lock
from .managers import entries_of
from .order import WORKLOAD_KINDS, in_stages, needs_its_controller
from .ownership import claimant
from .plan import Change, Wanted, dropped_message, is_applied
from .prediction import lost_versions
from .report import Report
from .safekeeping import Safekeeping

_SETTLE_SECONDS = 60
# A workload's status can change many times in a second.
_ATTEMPTS = 8
_RECLAIMED = f"{DOMAIN}/reclaimed"


class Writer:
    """Get one from a `Reconciler`. It sends nothing unless that holds the lock."""

    def __init__(
        self, task: Task, cluster: Cluster, lock: Lock, report: Report, timeout: int | None, safe: Safekeeping | None
    ) -> None:
        self.task, self.cluster, self.timeout = task, cluster, timeout
        self._lock, self._report, self._safe = lock, report, safe
        self._send = Mutations(cluster, self.check)

    def check(self) -> None:
        """Every write calls this. So must one that goes to a server other than Kubernetes'."""
        if not self._lock.held:
            raise AssertionError("only the lock's holder writes")
        self._lock.check()

    def write(self, changes: list[Change], inventory: Inventory) -> None:
        recorded = inventory.entries
        concurrently(self._reclaim, [each for each in changes if each.ref in recorded and recorded[each.ref].pruning])
        # Recorded first, so that a run that is killed leaves nothing that a later one cannot find.
        inventory.record(changes)
        self.save(inventory)
        self._report.add(change for change in changes if not change.writes)
        for batch in in_stages(change for change in changes if change.writes and not change.blocked):
            definitions = [(each, each.live) for each in batch if each.ref.is_a("CustomResourceDefinition")]
            try:
                concurrently(self._write_one, batch)
            finally:  # Whatever fails later, a Job that has started must not run twice.
                if any(each.wanted and each.wanted.runs_once for each in batch):
                    inventory.record(batch)
                    self.save(inventory)
            for change, before in definitions:
                if change.live:
                    self._await_definition(change.live, before or {})
        inventory.record(changes)
        self.save(inventory)

    def prune(self, changes: list[Change], inventory: Inventory, *, await_seconds: int | None = None) -> None:
        """Remove objects, and take them off the record unless they are only postponed."""
        doomed = [change.ref for change in changes if change.writes and change.ref in inventory.entries]
        if doomed:
            inventory.entries |= {ref: replace(inventory.entries[ref], pruning=True) for ref in doomed}
            self.save(inventory)
        self.remove(changes, await_seconds=await_seconds)
        for change in changes:
            if not change.postponed:
                inventory.entries.pop(change.ref, None)
        if inventory.live:
            self.save(inventory)

    def remove(self, changes: Iterable[Change], *, await_seconds: int | None = None) -> None:
        """Delete in the reverse of the order of writing. With `await_seconds`, each stage and its pods go first."""
        stages = in_stages(changes)
        operator_may_go = any(each.writes and each.ref.is_a(*WORKLOAD_KINDS) for batch in stages for each in batch)

        def remove_one(change: Change) -> None:
            if change.live and change.writes:
                needs_operator = operator_may_go and needs_its_controller(change)
                self.delete(change.live, await_seconds or (_SETTLE_SECONDS if needs_operator else None))
                self.task.result["changed"] = True

        for batch in reversed(stages):
            concurrently(remove_one, batch)
            self._report.add(change for change in batch if change.live)

    def save(self, inventory: Inventory) -> None:
        if patch := inventory.unsaved():
            inventory.live = self.store(inventory.ref, inventory.live, patch, LABELS)
            self.task.result["changed"] = True

    def store(
        self,
        ref: Ref,
        live: Object | None,
        patch: Object,
        labels: Mapping[str, str] | None = None,
        *,
        by_update: bool = False,
    ) -> Object:
        """Write a record of our own, but only over the version that was read. Keys that `patch` lacks stay.

        With `by_update`, `patch` has every key, and the request needs the right to update and not to patch.
        """
        try:
            if live and by_update:
                return self._send.replace(live, **patch)
            if live:
                return self._send.patch(live, patch, unchanged=True)
            fields = {part: {k: v for k, v in values.items() if v is not None} for part, values in patch.items()}
            return self._send.create({**skeleton(ref, labels=dict(labels or {})), **fields})
        except Conflict:
            # A write whose reply was lost conflicts with its own repeat.
            now = self.cluster.get(ref)
            if now and all(dig(now, part, key) == value for part in patch for key, value in patch[part].items()):
                return now
            self._lock.check(ask=True)
            raise

    def create(self, body: Object) -> Object:
        """For an object with a name of this run's own, such as a check's pod. It is not recorded or reported."""
        return self.put(Wanted(body), None)

    def patch(self, live: Object, patch: Object) -> Object:
        """Set a few fields of an object that is not ours to apply."""
        return self._send.patch(live, patch)

    def put(self, wanted: Wanted, live: Object | None) -> Object:
        """Apply one object over `live`, as long as only its status has changed since that was read."""
        if self._safe:
            self._safe.check_write(wanted.ref, live, wanted.body)
        for _ in range(_ATTEMPTS - 1):
            try:
                return self._apply(wanted, live)
            except Conflict:
                now = self.cluster.get(wanted.ref)
                if now and is_applied(wanted, now):  # The reply was lost, or another run wanted the very same.
                    return now
                self._lock.check(ask=True)
                if not (live and now and _uid(now) == _uid(live) and content(now) == content(live)):
                    raise
                live = now
        return self._apply(wanted, live)

    def delete(self, live: Object, await_seconds: int | None = None) -> None:
        ref = Ref.of(live)
        if not is_terminating(live):
            if self._safe:
                self._safe.check_delete(ref)
            self._spare_claims(live)
            has_pods = ref.is_a(*WORKLOAD_KINDS, "Job")
            self._delete_as_planned(live, dependents_first=has_pods and await_seconds is not None)
        if await_seconds is not None:
            held = f", which needs its controller to clear {some(finalizers_of(live))}" if finalizers_of(live) else ""
            subject = f"{ref} to go{held}"
            with naming_stuck_pods(self.cluster, live):
                self.wait_for(subject, lambda: _uid(self.cluster.get_in_any_version(ref)) != _uid(live), await_seconds)

    def wait_for(self, subject: str, done: Callable[[], object], seconds: int | None = None) -> None:
        seconds = self.timeout or seconds or _SETTLE_SECONDS
        if poll(lambda: "" if done() else f"Waiting for {subject}", seconds, self.task.progress, self._lock.check):
            raise TimedOut(f"Gave up after {seconds} s of waiting for {subject}. It is safe to run again.")

    def _reclaim(self, change: Change) -> None:
        """An earlier run meant to delete it. A new version makes that run's request fail, however late it arrives."""
        if change.live and not change.recreate:
            marked = self._send.patch(change.live, {"metadata": {"annotations": {_RECLAIMED: "true"}}})
            change.live = self._send.patch(marked, {"metadata": {"annotations": {_RECLAIMED: None}}})

    def _delete_as_planned(self, planned: Object, dependents_first: bool) -> None:
        ref, live = Ref.of(planned), planned
        for _ in range(_ATTEMPTS):
            with contextlib.suppress(Conflict):
                if self.cluster.resource(live["apiVersion"], ref.kind):  # This run can have changed its definition.
                    return self._send.delete(live, unchanged=not ref.is_a("Pod"), dependents_first=dependents_first)
            now = self.cluster.get_in_any_version(ref)
            # After the read: while the lock is ours, no other run can have written what was read.
            self._lock.check(ask=True)
            if now is None or _uid(now) != _uid(planned) or is_terminating(now):
                return None
            if claimant(now) != claimant(planned):
                break
            live = now
        raise Failure(f"{ref} was changed by someone else after the plan, so it was not deleted. Run again.")

    def _spare_claims(self, live: Object) -> None:
        """A StatefulSet can own its claims, and deleting it would then take them along."""
        ref, safe = Ref.of(live), self._safe
        if not safe or not ref.is_a("StatefulSet"):
            return

        def owned() -> list[Object]:
            claims = self.cluster.find("v1", "PersistentVolumeClaim", ref.namespace, brief=True)
            return [each for each in claims if _uid(live) in _owners(each) and not safe.allows_deleting(Ref.of(each))]

        if not owned():
            return
        policy = {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain"}}
        generation = self.patch(live, {"spec": policy})["metadata"]["generation"]
        # Until its controller has seen this, it would put the reference back.
        self.wait_for(
            f"{ref} to let go of its claims",
            lambda: (dig(self.cluster.get(ref), "status", "observedGeneration") or 0) >= generation,
        )
        for claim in owned():
            others = [owner for uid, owner in _owners(claim).items() if uid != _uid(live)]
            self.patch(claim, {"metadata": {"ownerReferences": others or None}})

    def _write_one(self, change: Change) -> None:
        wanted = change.wanted
        if wanted is None:
            return
        if change.recreate and change.live:
            self.delete(change.live, _SETTLE_SECONDS)
        try:
            stored = self.put(wanted, None if change.recreate else change.live)
        except Conflict:
            raise
        except WebhookDown as down:
            change.blocked = str(down)
            return
        except ApiError as error:
            raise Failure(f"{change.ref}: {error.detail}") from None
        change.after = stored
        self._report.add([change])
        change.live, change.recreate = stored, False
        if dropped := dropped_message(wanted.body, stored):
            raise Failure(f"{change.ref}: {dropped}.")

    def _apply(self, wanted: Wanted, live: Object | None) -> Object:
        if live is None:
            if not wanted.is_key:
                return self._send.apply(wanted.body, None, wanted.manager)
            live = self._send.create(wanted.body)
            if not wanted.shared:  # Or the create would keep its labels and annotations from every later apply.
                wanted = replace(wanted, displaced={"f:metadata": {}})
        elif not dig(live, "metadata", "managedFields"):
            # As after a restore. The server names a manager for its fields only at the first apply.
            live = self._send.apply(wanted.body, live, wanted.manager)
        managers = wanted.managers(live, live)
        version, lost = wanted.ref.api_version, lost_versions(self.cluster, live)
        if managers.taken or lost:
            entries = managers.after_takeover(wanted.manager, version) if managers.taken else entries_of(live)
            entries = [{**each, "apiVersion": version} if each["apiVersion"] in lost else each for each in entries]
            live = self._send.patch(live, {"metadata": {"managedFields": entries}}, unchanged=True)
        return self._send.apply(wanted.body, live, wanted.manager)

    def _await_definition(self, definition: Object, before: Object) -> None:
        """Until discovery agrees with it, about the versions that it has dropped too."""
        ref, (_, kind) = Ref.of(definition), defined_kind(definition)
        versions = dict.fromkeys(served_versions(before), False) | dict.fromkeys(served_versions(definition), True)

        def served() -> bool:
            verdict = definition_verdict(Observed(self.cluster.get(ref) or {}))
            if verdict.state == "failed":
                raise Failure(f"{ref}: {verdict.reason}")
            for version in versions:
                self.cluster.rediscover(version)
            found = {version: bool(self.cluster.resource(version, kind)) for version in versions}
            return verdict.state == "ready" and found == versions

        self.wait_for(f"{ref} to be served", served)


def _uid(body: Object | None) -> str:
    return dig(body, "metadata", "uid") or ""


def _owners(body: Object) -> dict[str, Object]:
    return {owner["uid"]: owner for owner in dig(body, "metadata", "ownerReferences") or []}
