"""Decides what becomes of objects that are no longer wanted."""

from __future__ import annotations

from ..objects import Object, Ref
from .inventory import Entry
from .ownership import Owner
from .plan import Change

_NEVER_PRUNED = ("Namespace", "CustomResourceDefinition", "PersistentVolumeClaim", "PersistentVolume")


def plan_removal(ref: Ref, entry: Entry, live: Object | None, owner: Owner, *, with_data: bool = False) -> Change:
    """`with_data` lifts the rule that spares the kinds which hold data."""
    if live is None:
        return Change(ref, "unchanged", entry.layer, reason="it is already gone")
    reason = ""
    # By its marks first, since a restore from a backup gives every object a new UID.
    if (current := owner.of(live, entry.uid)) != owner.name:
        reason = f"it belongs to {current}" if current else "someone else has made it anew"
    elif ref.is_a(*_NEVER_PRUNED) and not with_data:
        reason = f"a {ref.kind} can hold data, so it is never pruned"
    return Change(ref, "kept" if reason else "deleted", entry.layer, live, reason=reason)
