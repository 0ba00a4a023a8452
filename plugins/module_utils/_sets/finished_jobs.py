"""A Job with `ttlSecondsAfterFinished` removes itself, and must not run again for that."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from .._kube.apply.inventory import Inventory, run_digest
from .._kube.apply.plan import Change, Wanted
from .._kube.apply.reconciler import Plan, Reconciler
from .._kube.client.cluster import Cluster
from .._kube.jobs import job_end, verdict_by_events
from .._kube.objects import Object, Ref, is_terminating

END_UNKNOWN = "it has removed itself, and nothing says any more whether it succeeded"


def already_run(cluster: Cluster, wanted: Wanted, live: Object | None, inventory: Inventory) -> Change | None:
    """Its change, if this very manifest has run and nothing says that it failed or was cut short."""
    entry = inventory.entries.get(wanted.ref)
    if not entry or not entry.run or entry.pruning or (live and not is_terminating(live)):
        return None
    if entry.run != run_digest(wanted.body, entry.uid):
        return None
    if live:
        state = "ready" if job_end(live) == "completed" else "failed"
    else:
        state = "ready" if entry.completed else verdict_by_events(cluster, wanted.ref, entry.uid).state
    reason = {"ready": "it has finished, and removed itself", "unknown": END_UNKNOWN}.get(state)
    return Change(wanted.ref, "unchanged", after=wanted.body, reason=reason) if reason else None


def record_ends(reconciler: Reconciler, inventory: Inventory, states: Mapping[Ref, str]) -> None:
    """Events expire, so what a wait has seen goes on record. Only a failure is worth a write of an unchanged run."""
    ended = {
        ref: replace(entry, completed=True) if states[ref] == "ready" else replace(entry, run="")
        for ref, entry in inventory.entries.items()
        if entry.run
        and (states.get(ref) == "failed" or (states.get(ref) == "ready" and reconciler.task.result["changed"]))
    }
    if not ended:
        return

    def save(_: Plan) -> None:
        stored = Inventory.read(reconciler.cluster, inventory.ref, inventory.owner)
        stored.entries |= {ref: entry for ref, entry in ended.items() if stored.uid_of(ref) == entry.uid}
        reconciler.writer.save(stored)
        inventory.entries, inventory.live = stored.entries, stored.live

    reconciler.reconcile(lambda: Plan(needs_lock=True), save)
