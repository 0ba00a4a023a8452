"""One writer at a time for each inventory, by a Lease that lapses soon after its holder dies."""

from __future__ import annotations

import contextlib
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime

from ..._core.errors import Failure
from ..._readiness.verdict import epoch
from ..client.cluster import Cluster
from ..client.http import Conflict
from ..objects import Object, Ref, dig, skeleton

LEASE_SECONDS = 20
WAIT_SECONDS = 300
_RENEW_SECONDS = 4


def new_holder() -> str:
    return f"{socket.gethostname()}/{secrets.token_hex(4)}"


class Lock:
    def __init__(self, cluster: Cluster, inventory: Ref, holder: str) -> None:
        self._cluster = cluster
        self._ref = Ref("coordination.k8s.io/v1", "Lease", inventory.name, inventory.namespace)
        self._holder = holder
        self._renewed = 0.0
        self._lost = ""
        self._stop = threading.Event()
        self._renewer: threading.Thread | None = None

    @property
    def held(self) -> bool:
        return self._renewer is not None

    def acquire(self, seconds: int | None, progress: Callable[[str], None]) -> None:
        seconds = seconds or WAIT_SECONDS
        deadline, announced = time.monotonic() + seconds, ""
        while other := self._take():
            if time.monotonic() > deadline:
                raise Failure(
                    f"Another run, {other}, still holds the lock ({self._ref}) after {seconds} s. "
                    f"If that run has died, its lock lapses within {LEASE_SECONDS} s."
                )
            if other != announced:
                progress(f"Waiting for the lock ({self._ref}), held by {other}")
                announced = other
            time.sleep(0.5)
        self._stop.clear()
        self._renewer = threading.Thread(target=self._keep_renewing, args=(os.getppid(),), daemon=True)
        self._renewer.start()

    def check(self) -> None:
        """Call before a write."""
        if self.held and not self._lost and time.monotonic() - self._renewed > LEASE_SECONDS:
            self._renew()
        if self._lost:
            raise Failure(f"This run lost its lock ({self._ref}) and stopped: {self._lost}. It is safe to run again.")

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
                self._cluster.delete(lease, unchanged=True)

    def _keep_renewing(self, parent: int) -> None:
        while not self._lost and not self._stop.wait(_RENEW_SECONDS):
            if os.getppid() != parent:  # Ansible's workers outlive a playbook that is killed.
                self._lost = "the playbook has ended"
            else:
                with contextlib.suppress(Failure):
                    self._renew()

    def _renew(self) -> None:
        if other := self._take(renewing=True):
            self._lost = f"it is now held by {other}"

    def _take(self, renewing: bool = False) -> str:
        """Take or renew the Lease. Returns who is in the way, or ""."""
        while True:
            started = time.monotonic()
            lease = self._cluster.get(self._ref)
            holder = dig(lease, "spec", "holderIdentity") or ""
            if holder != self._holder and (renewing or (lease and holder and not self._lapsed(lease))):
                return holder or "nobody"
            now = datetime.fromtimestamp(self._cluster.client.now(), UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            spec = {"holderIdentity": self._holder, "leaseDurationSeconds": LEASE_SECONDS, "renewTime": now}
            with contextlib.suppress(Conflict):
                if lease:
                    self._cluster.replace({**lease, "spec": spec})
                else:
                    self._cluster.create({**skeleton(self._ref), "spec": spec})
                self._renewed = started
                return ""

    def _lapsed(self, lease: Object) -> bool:
        duration: int = dig(lease, "spec", "leaseDurationSeconds") or LEASE_SECONDS
        return epoch(dig(lease, "spec", "renewTime")) + duration < self._cluster.client.now()
