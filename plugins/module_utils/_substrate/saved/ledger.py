"""Puts back the registration ledger, and holds off every registration until then."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..._core.errors import some
from ..._core.losses import Loss, occurrence
from ..._kube.apply.plan import Change
from ..._kube.objects import Object, annotations_of, dig, skeleton
from ..._upstream.ledger_place import FORMAT, KEY, LABELS, LEDGER, RESTORING, rows_of
from ..steps.run import Run

_EMPTY = {"format": FORMAT, KEY: "[]\n"}
_UNREADABLE = (KeyError, TypeError, ValueError)


def held_for(live: Object | None) -> str:
    """The ID of the backup whose restore holds it, or ""."""
    return annotations_of(live).get(RESTORING, "")


def plan_ledger(live: Object | None, saved: Mapping[str, str]) -> Change:
    data = dict(saved) or _EMPTY
    if (dig(live, "data") or _EMPTY) == data:
        return Change(LEDGER, "unchanged", "ledger", live)
    after = {**(live or skeleton(LEDGER, labels=LABELS)), "data": data}
    return Change(LEDGER, "updated" if live else "created", "ledger", live, after)


def ledger_losses(change: Change) -> Iterator[Loss]:
    """A ledger that only lacks some of the backup's rows loses nothing."""
    if not (change.live and change.after):
        return
    data = change.live.get("data") or _EMPTY
    try:
        rows, saved = rows_of(data), rows_of(change.after["data"])
        lost = [
            f"{kind} {atespace}/{name} ({row['owner']})"
            for (kind, atespace, name), row in rows.items()
            if saved.get((kind, atespace, name)) != row
        ]
    except _UNREADABLE:
        lost = ["its records, which cannot be read"]
    if lost:
        yield Loss(
            occurrence("substrate-ledger", change.live["metadata"]["uid"], data, change.after["data"]),
            f"The registration ledger ({LEDGER}) would be replaced by the backup's, and forget what it says of "
            f"{some(lost)}. Where such a record still exists, its owner must take it over with agentinfra_adopt.",
            "To keep the ledger, restore on another cluster.",
        )


def hold(run: Run, live: Object | None, backup_id: str) -> None:
    """Only over the version that was judged. A registration that is under way then fails at its next save."""
    if held_for(live) == backup_id:
        return
    run.reconciler.ensure_namespace(LEDGER.namespace, {})
    live = live or run.writer.store(LEDGER, None, {"data": _EMPTY}, LABELS)
    run.writer.store(LEDGER, live, {"metadata": {"annotations": {RESTORING: backup_id}}})


def release(run: Run, change: Change | None = None) -> None:
    """One write lets registrations go on, and gives them the backup's rows if `change` has any."""
    live = run.cluster.get(LEDGER)
    if not live or not held_for(live):
        return
    data = (
        {"data": {**dict.fromkeys(live.get("data") or {}), **change.after["data"]}} if change and change.after else {}
    )
    run.writer.store(LEDGER, live, {"metadata": {"annotations": {RESTORING: None}}, **data})
    run.reconciler.report.add([change] if change else [])
