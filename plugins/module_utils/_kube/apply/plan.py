"""What is wanted of an object, and the change that this would take."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from ..._core.errors import Denied, Failure, refuse
from ..client.mutations import FIELD_MANAGER
from ..comparison import dropped_fields
from ..objects import Object, Ref, namespace_ref
from .fieldsets import Fields, is_exactly_applied
from .managers import Managers, entries_of, is_apply_by
from .server_defaults import as_stored

Outcome = Literal["created", "updated", "unchanged", "deleted", "kept"]


@dataclass
class Wanted:
    body: Object
    layer: str = ""
    # Not one owner's: known by its name, and never inventoried.
    shared: bool = False
    # A key. It is made by a real create, which no API server turns into an update.
    is_key: bool = False
    # None of its annotations is copied from a live or saved object, so a plan may show even a key's.
    annotated_afresh: bool = False
    # Only some fields are ours, under this manager, and nothing else on the object is touched.
    partial_manager: str = ""
    # Its renderer has found it as it should be, so not even the right to a dry run is needed.
    satisfied: bool = False
    # If the live object is being deleted, wait until it is gone and make another.
    succeeds_terminating: bool = False
    # The manager of the installer whose place we take. Its fields are removed like those of a hand tool.
    predecessor: str = ""
    # For a Job that removes itself: its manifest as it was given, since a plan can adjust `body`.
    runs_once: Object | None = None
    # Live fields that the server will not have beside ours.
    displaced: Fields = field(default_factory=dict)

    @cached_property
    def ref(self) -> Ref:
        return Ref.of(self.body)

    @property
    def manager(self) -> str:
        return self.partial_manager or FIELD_MANAGER

    def managers(self, body: Object, live: Object) -> Managers:
        return Managers.of(
            body,
            self.manager,
            take=not self.partial_manager,
            first_apply=not any(is_apply_by(entry, self.manager) for entry in entries_of(live)),
            predecessor=self.predecessor,
            displaced=self.displaced,
        )


@dataclass
class Change:
    ref: Ref
    outcome: Outcome
    layer: str = ""
    live: Object | None = None
    after: Object | None = None
    wanted: Wanted | None = None
    reason: str = ""
    problem: str = ""
    # The problem is a 403.
    denied: bool = False
    # It needs something that is itself only planned, so the server could not judge it yet.
    unvalidated: bool = False
    # Why the owner's own webhook kept the server from judging it. It is not written while this is set.
    blocked: str = ""
    recreate: bool = False
    # Kept only for now, so it stays in the inventory.
    postponed: bool = False

    @property
    def writes(self) -> bool:
        return self.outcome in ("created", "updated", "deleted")

    @property
    def is_homeless(self) -> bool:
        return self.problem == missing_namespace_message(self.ref.namespace)


def refuse_problems(changes: Sequence[Change], more: Iterable[str] = ()) -> None:
    problems = [*more, *(_problem_line(change) for change in changes if change.problem)]
    kind = Denied if any(change.denied for change in changes) else Failure
    refuse("The plan was refused, so none of these objects was written:", problems, kind)


def missing_namespace_message(name: str) -> str:
    return f"{namespace_ref(name)} does not exist, and is not among the objects. Add it, or create it"


def _problem_line(change: Change) -> str:
    """Every object of a missing namespace gives the same line, which a refusal shows once."""
    return change.problem if change.is_homeless else f"{change.ref}: {change.problem}"


def dropped_message(sent: Object, stored: Object) -> str:
    dropped = ", ".join(dropped_fields(sent, stored))
    return dropped and f"the API server dropped {dropped}. Its feature gate may be off, or its version too old"


def is_applied(wanted: Wanted, live: Object) -> bool:
    managers = wanted.managers(live, live)
    body = {
        key: value for key, value in as_stored(wanted.body).items() if key not in ("apiVersion", "kind", "metadata")
    }
    if metadata := {key: value for key, value in wanted.body["metadata"].items() if key not in ("name", "namespace")}:
        body["metadata"] = metadata
    if not (body or managers.ours or managers.taken):  # A manifest with only a name leaves no record of its manager.
        return True
    is_ours = managers.version == wanted.ref.api_version and not managers.taken
    return is_ours and is_exactly_applied(body, live, managers.ours)
