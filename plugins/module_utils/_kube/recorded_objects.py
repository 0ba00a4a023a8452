"""Judges the objects that a platform has on record, for its status."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Mapping

from .._core.errors import some
from .._core.task import Task
from .._readiness.upkeep import out_of_service
from .._readiness.verdict import Verdict
from .apply.inventory import Entry
from .client.cluster import Cluster, concurrently
from .client.http import Forbidden
from .objects import Object, Ref

COMPONENT = "objects"


def expected(entries: Mapping[Ref, Entry]) -> list[Ref]:
    """Without those that a run has set out to delete."""
    return [ref for ref, entry in entries.items() if not entry.pruning]


def read_allowed(task: Task, cluster: Cluster, refs: Iterable[Ref]) -> dict[Ref, Object | None]:
    """A right that this account lacks says nothing of the object, so that one is left out, with a warning."""
    found: dict[Ref, Object | None] = {}
    wanted = list(dict.fromkeys(refs))

    def read(ref: Ref) -> None:
        with contextlib.suppress(Forbidden):
            found[ref] = cluster.get_in_any_version(ref)

    concurrently(read, wanted)
    if unread := [ref for ref in wanted if ref not in found]:
        task.warn(f"These objects are not judged, since this account may not read them: {some(unread)}.")
    return {ref: found[ref] for ref in wanted if ref in found}


def faults(live: Mapping[Ref, Object | None], damage: Callable[[Ref, Object], Verdict | None]) -> dict[Ref, Verdict]:
    """`damage` is the platform's own look at an object that is otherwise in service."""
    verdicts = {ref: out_of_service(body) or damage(ref, body or {}) for ref, body in live.items()}
    return {ref: verdict for ref, verdict in verdicts.items() if verdict}


def tally(judged: int, faulty: int) -> str:
    return f"{COMPONENT}: {judged - faulty} of {judged} are in order"
