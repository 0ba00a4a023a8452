"""One writer at a time for each inventory, by a Lease that lapses soon after its holder dies."""

from __future__ import annotations

import contextlib
import secrets
import socket
import threading
import time
from datetime import UTC, datetime

from ..._core.errors import Failure
from ..._core.poll import poll
from ..._core.task import Task
from ..._readiness.verdict import epoch
from ..client.cluster import Cluster
from ..client.http import Conflict, Forbidden, NotFound
from ..client.mutations import Mutations
from ..objects import Object, Ref, dig, skeleton

LEASE_SECONDS = 20
WAIT_SECONDS = 300
_RENEW_SECONDS = 4


def new_holder() -> str:
    return f"{socket.gethostname()}/{secrets.token_hex(4)}"


class _StillHeld(Failure):
    pass


class Lock:
    def __init__(self, task: Task, cluster: Cluster, home: Ref, holder: str) -> None:
        self._task, self._cluster, self._holder = task, cluster, holder
        self._send = Mutations(cluster, task.require_playbook)
        self._ref = Ref("coordination.k8s.io/v1", "Lease", home.name, home.namespace)
        # By both clocks: the monotonic one stands still while a machine sleeps, and the other can be set back.
        self._renewed = (0.0, 0.0)
        self._lost = ""
        # Another holder's Lease's version, and since when it has been seen.
        self._watched = ("", 0.0)
        self._renewing = threading.Lock()
        self._stop = threading.Event()
        self._renewer: threading.Thread | None = None

    @property
    def held(self) -> bool:
        return self._renewer is not None

    def take_if_abandoned(self) -> None:
        """A Lease that outlasts its lapse has a live holder, who will remove it."""
        with contextlib.suppress(Forbidden, _StillHeld):  # Whoever may not read it could not remove it either.
            if self._cluster.get(self._ref):
                self.acquire(LEASE_SECONDS + _RENEW_SECONDS)

    def acquire(self, seconds: int | None) -> None:
        seconds, other = seconds or WAIT_SECONDS, ""

        def in_the_way() -> str:
            nonlocal other
            before, other = other, self._take()
            if other not in ("", before):
                self._task.progress(f"Waiting for the lock ({self._ref}), held by {other}")
            return other

        if poll(in_the_way, seconds, check=self._task.require_playbook, outlasting=(), longest_pause=0.5):
            raise _StillHeld(
                f"Another run, {other}, still holds the lock ({self._ref}) after {seconds} s. "
                f"If that run has died, its lock lapses within {LEASE_SECONDS} s."
            )
        self._start_renewing()

    def resume(self) -> None:
        """Go on with the Lease of the run's previous task. If another run has had it since, the plan is void."""
        self._renew()
        self._stop_if_lost()
        self._start_renewing()

    def check(self, *, ask: bool = False) -> None:
        """Fails if the playbook has ended or the lock is lost. With `ask`, by the server's word and not the clock's."""
        self._task.require_playbook()
        if self.held and not self._lost:
            self._renew(if_older_than=0 if ask else LEASE_SECONDS / 2)
        self._stop_if_lost()

    def hand_on(self) -> None:
        """Stop renewing, and leave the Lease for the run's next task."""
        self._stop.set()
        if self._renewer:
            self._renewer.join()
        self._renewer = None

    def release(self) -> None:
        self.hand_on()
        # It lapses by itself, and a failure here would hide the one that ended the run.
        with contextlib.suppress(Failure):
            lease = self._cluster.get(self._ref)
            if lease and dig(lease, "spec", "holderIdentity") == self._holder:
                self._send.delete(lease, unchanged=True)

    def _stop_if_lost(self) -> None:
        if self._lost:
            raise Failure(f"This run lost its lock ({self._ref}) and stopped: {self._lost}. It is safe to run again.")

    def _start_renewing(self) -> None:
        self._stop.clear()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)
        self._renewer.start()

    def _keep_renewing(self) -> None:
        while not self._lost and not self._stop.wait(_RENEW_SECONDS) and not self._task.abandoned():
            with contextlib.suppress(Failure):
                self._renew()

    def _age(self) -> float:
        return max(time.monotonic() - self._renewed[0], time.time() - self._renewed[1])

    def _renew(self, if_older_than: float = 0) -> None:
        if self._age() < if_older_than:
            return
        with self._renewing:
            if self._age() >= if_older_than and (other := self._take(renewing=True)):
                self._lost = f"it is now held by {other}"

    def _take(self, renewing: bool = False) -> str:
        """Take or renew the Lease. Returns who is in the way, or ""."""
        while True:
            started = time.monotonic(), time.time()
            lease = self._cluster.get(self._ref)
            holder = dig(lease, "spec", "holderIdentity") or ""
            if holder != self._holder and (renewing or (lease and holder and not self._lapsed(lease))):
                return holder or "nobody"
            now = datetime.fromtimestamp(self._cluster.client.now(), UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            spec = {"holderIdentity": self._holder, "leaseDurationSeconds": LEASE_SECONDS, "renewTime": now}
            # A create is not found only if the namespace has gone, which no retry mends.
            with contextlib.suppress(Conflict, NotFound) if lease else contextlib.suppress(Conflict):
                if lease:
                    self._send.replace(lease, spec=spec)
                else:
                    self._send.create({**skeleton(self._ref), "spec": spec})
                self._renewed = started
                return ""

    def _lapsed(self, lease: Object) -> bool:
        """A renewal's time can lie in the future, so a Lease also lapses by standing still."""
        duration: int = dig(lease, "spec", "leaseDurationSeconds") or LEASE_SECONDS
        if (version := lease["metadata"]["resourceVersion"]) != self._watched[0]:
            self._watched = version, time.monotonic()
        stood_still = time.monotonic() - self._watched[1] > duration
        return stood_still or epoch(dig(lease, "spec", "renewTime")) + duration < self._cluster.client.now()
