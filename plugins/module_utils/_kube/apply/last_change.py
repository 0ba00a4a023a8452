"""Who last changed a platform, and when. It is an annotation of the inventory's ConfigMap, which no plan reads."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from ..._core.errors import Failure
from ..._core.task import Task
from ..._readiness.verdict import epoch
from ..client.cluster import Cluster
from ..client.http import NotFound
from ..client.mutations import FIELD_MANAGER
from ..objects import DOMAIN, Object, Ref, annotations_of
from ..rights import own_name
from .managers import entries_of
from .writer import Writer

ANNOTATION = f"{DOMAIN}/last-change"
# Our reading of the server's clock is good to a second, and a cluster's servers can differ by a few.
_CLOCK_SLACK_SECONDS = 5
_LONGEST_NAME = 253


@dataclass(frozen=True)
class LastChange:
    # Empty if nothing is recorded.
    time: str = ""
    user: str = ""
    awx_user: str = ""
    awx_job: str = ""
    # A later write of this collection's, by a run that left no name.
    unsigned_time: str = ""

    @classmethod
    def read(cls, record: Object | None, objects: Iterable[Object | None] = ()) -> LastChange:
        """`objects` are the platform's own, which show whether a run has written since."""
        try:
            stored = json.loads(annotations_of(record)[ANNOTATION])
            signed = datetime.fromisoformat(stored["time"]).timestamp()
            names = [_plain(stored.get(key)) for key in ("user", "awxUser", "awxJob")]
            time = _timestamp(signed)
        except (KeyError, TypeError, ValueError, OverflowError):
            return cls()
        entries = (entry for body in (record, *objects) if body for entry in entries_of(body))
        written = max((epoch(each.get("time")) for each in entries if each.get("manager") == FIELD_MANAGER), default=0)
        later = _timestamp(written) if written > signed + _CLOCK_SLACK_SECONDS else ""
        return cls(time, names[0], names[1], names[2], later)

    def __str__(self) -> str:
        if not self.time:
            return "not recorded; the next run that changes something records it"
        awx = ", ".join(f"AWX {what} {name}" for what, name in (("user", self.awx_user), ("job", self.awx_job)) if name)
        signed = f"{self.time} by {self.user or 'a user whom the API server did not name'}{f' ({awx})' if awx else ''}"
        if not self.unsigned_time:
            return signed
        return (
            f"{self.unsigned_time} by a run that is still going, was killed, or used an earlier release; "
            f"before that, {signed}"
        )

    def as_result(self) -> Object | None:
        return {name: text or None for name, text in vars(self).items()} if self.time else None


def sign(task: Task, cluster: Cluster, writer: Writer, record: Ref) -> None:
    """After a task's last write, since the record gets a new version. Nothing here fails the run."""
    variables = task.params.get("variables") or {}
    try:
        live = cluster.call("GET", cluster.path(record), patient=False)
        names = {"user": "", "awxUser": variables.get("awx_user_name"), "awxJob": variables.get("awx_job_id")}
        with contextlib.suppress(Failure):
            names["user"] = own_name(cluster)
        stored = {key: _plain(name) for key, name in names.items() if _plain(name)}
        text = json.dumps({"time": _timestamp(cluster.client.now()), **stored})
        writer.patch(live, {"metadata": {"annotations": {ANNOTATION: text}}})
    except NotFound:  # It was purged, or the run stopped before it had one.
        return
    except Failure as failure:
        task.warn(f"Who made this change was not recorded in {record}: {failure}")


def _timestamp(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _plain(name: object) -> str:
    """One printable line, whoever wrote it."""
    text = str(name) if isinstance(name, str | int) else ""
    return "".join(each if each.isprintable() else " " for each in text[:_LONGEST_NAME]).strip()
