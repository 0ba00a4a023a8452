"""What to do with one record, from the ledger, the server and what is wanted. These are pure functions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from ..canonical import differing_fields
from ..ledger import Entry
from ..records import TEMPLATE, Key, Record

Outcome = Literal["created", "updated", "unchanged", "deleted", "kept", "skipped", "conflict", "immutable"]
_ADOPT = "set agentinfra_adopt (a module's adopt)"


@dataclass(frozen=True)
class Claimant:
    owner: str
    proto: str
    adopt: bool = False


@dataclass(frozen=True)
class Decision:
    key: Key
    outcome: Outcome
    reason: str = ""
    wanted: Record | None = None
    live: Record | None = None
    recorded: Entry | None = None
    # What the ledger should say before any call is made, and for good if none is.
    settled: Entry | None = None
    # The record as the server stored it, once it has been sent.
    stored: Record | None = None

    @property
    def sends(self) -> bool:
        return self.outcome in ("created", "updated") and (
            self.live is None or (self.wanted is not None and self.wanted.digest != self.live.digest)
        )

    @property
    def refused(self) -> bool:
        return self.outcome in ("conflict", "immutable")

    @property
    def writes(self) -> bool:
        return self.sends or self.outcome == "deleted" or self.settled != self.recorded


def confirmed(entry: Entry, live: Record, proto: str) -> Entry | None:
    """The entry with no intent left, or None if this is not the record that it describes."""
    if live.digest == entry.intent and entry.identity in ("", live.identity):
        return Entry(entry.owner, entry.proto, live.digest, live.identity)
    # A newer server may show new defaults in an old template. Its uid is proof enough, as nobody can change one.
    upgraded = live.key.kind == TEMPLATE and entry.proto != proto
    if entry.identity == live.identity and (upgraded or live.digest == (entry.stored or entry.digest)):
        return replace(entry, intent="")
    return None


def decide_present(claimant: Claimant, wanted: Record, entry: Entry | None, live: Record | None) -> Decision:
    def step(outcome: Outcome, reason: str = "", settled: Entry | None = entry) -> Decision:
        return Decision(wanted.key, outcome, reason, wanted, live, entry, settled)

    if entry and entry.owner != claimant.owner:
        return step("conflict", f"it belongs to the owner {entry.owner}")
    if live is None:
        return step("created", "the server had lost it" if entry and entry.identity else "", None)
    equal = live.digest == wanted.digest
    if ours := entry and confirmed(entry, live, claimant.proto):
        if equal or ours.digest == wanted.digest:
            return step("unchanged", "an interrupted run was finished" if ours != entry else "", ours)
        fields = differing_fields(live.message, wanted.message)
        if wanted.key.kind == TEMPLATE:
            return step("immutable", f"it differs in {fields}, and a template cannot change. Give it a new name")
        return step("updated", f"it differs in {fields}", ours)
    if equal and claimant.adopt:
        return step("updated", "it was adopted", Entry(claimant.owner, claimant.proto, live.digest, live.identity))
    if equal:
        return step("conflict", f"{_history(entry, live)}. Its content is as wanted: to take it over, {_ADOPT}")
    return step(
        "conflict",
        f"{_history(entry, live)}. It differs in {differing_fields(live.message, wanted.message)}. "
        f"Delete it by hand, or list it as it is and {_ADOPT}",
    )


def decide_absent(claimant: Claimant, key: Key, entry: Entry | None, live: Record | None, named: bool) -> Decision:
    """`named` is for `state: absent`, where a record that is not ours is an error and not only left alone."""

    def step(outcome: Outcome, reason: str = "", settled: Entry | None = entry) -> Decision:
        return Decision(key, outcome, reason, None, live, entry, settled)

    if entry and entry.owner != claimant.owner:
        return step("conflict", f"it belongs to the owner {entry.owner}")
    if live is None:
        return step("unchanged", "it is already gone", None)
    if ours := entry and confirmed(entry, live, claimant.proto):
        return step("deleted", "", ours)
    if named:
        return step("conflict", _history(entry, live))
    return step("kept", _history(entry, live), entry if entry and entry.identity == live.identity else None)


def _history(entry: Entry | None, live: Record) -> str:
    if entry is None or not entry.identity:
        return "it exists, and no owner has recorded it"
    if entry.identity != live.identity:
        return f"someone else deleted it and made it again (its identity was {entry.identity}, and is {live.identity})"
    return f"someone else changed it (its digest was {entry.stored or entry.digest}, and is {live.digest})"
