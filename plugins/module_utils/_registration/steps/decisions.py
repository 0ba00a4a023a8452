"""What to do with one record, from the ledger, the server and what is wanted. These are pure functions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from ..canonical import differing_fields, only_adds_defaults
from ..ledger import Entry
from ..records import TEMPLATE, Key, Record, Shift

Outcome = Literal["created", "updated", "unchanged", "deleted", "kept", "skipped", "conflict", "immutable"]
_ADOPT = "set agentinfra_adopt (a module's adopt)"
_PIN_THE_PATH = "Write the probe's path as actor_template_info shows it, or give the template a new name"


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
    # Where what is enforced is not what the outcome would suggest.
    caveat: str = ""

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

    @property
    def shift(self) -> Shift | None:
        """What this step writes, or what an interrupted run wrote and never reported."""
        if self.sends or self.outcome == "deleted":
            return Shift(self.key, self.live, self.wanted)
        entry = self.recorded
        if entry and self.outcome == "unchanged" and (self.live is None or entry.intent == self.live.digest):
            return Shift(self.key, None, self.live, resumed=bool(entry.identity))
        return None


def could_be(wanted: Record, live: Record) -> bool:
    """Whether `live` could be what the server made of our write. Substrate may add defaults that we do not know."""
    return live.digest == wanted.digest or (
        wanted.key.kind == TEMPLATE and only_adds_defaults(wanted.request, live.message)
    )


def confirmed(entry: Entry, live: Record, wanted: Record | None = None) -> Entry | None:
    """The entry with no intent left, or None if this is not the record that it describes."""
    if entry.identity in ("", live.identity):
        if live.digest == entry.intent:
            return Entry(entry.owner, entry.proto, live.digest, live.identity)
        if wanted and wanted.digest == entry.intent and could_be(wanted, live):
            return Entry(entry.owner, entry.proto, wanted.digest, live.identity, stored=live.digest)
    # A newer server may show new defaults in an old template. Its uid is proof enough, as nobody can change one.
    if entry.identity == live.identity and (live.key.kind == TEMPLATE or live.digest == entry.digest):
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
    if ours := entry and confirmed(entry, live, wanted):
        reason = "an interrupted run was finished" if ours != entry else ""
        if equal or (ours == entry and ours.digest == wanted.digest):
            return step("unchanged", reason, ours)
        fields = differing_fields(live.message, wanted.message)
        if ours.digest == wanted.digest:
            return replace(step("unchanged", reason, ours), caveat=f"the server has its own values for {fields}")
        if ours.digest == wanted.other_digest:
            caveat = f"it was made with another default than this server's, and differs in {fields}. {_PIN_THE_PATH}"
            return replace(step("unchanged", reason, ours), caveat=caveat)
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
    if ours := entry and confirmed(entry, live):
        return step("deleted", "", ours)
    if key.kind == TEMPLATE and entry and not entry.identity:
        # The ledger has no content, so only the document can show that the server merely added defaults.
        doubt = "an interrupted run may have made it. Register the same document once more, and then remove it"
        return step("conflict" if named else "kept", doubt)
    if named:
        return step("conflict", _history(entry, live))
    return step("kept", _history(entry, live), entry if entry and entry.identity == live.identity else None)


def _history(entry: Entry | None, live: Record) -> str:
    if entry is None or not entry.identity:
        return "it exists, and no owner has recorded it"
    if entry.identity != live.identity:
        return f"someone else deleted it and made it again (its identity was {entry.identity}, and is {live.identity})"
    return f"someone else changed it (its digest was {entry.stored or entry.digest}, and is {live.digest})"
