"""Sees each request of one run, to Kubernetes or by gRPC, and makes the schedule's trouble at its moment."""

import random
import threading
from collections.abc import Callable

from tests.harness.proxy import DROP_AFTER, DROP_BEFORE, STALL, Request

from .schedule import Schedule, Trouble

_NOISES = (DROP_BEFORE, DROP_AFTER, (429, "slow down", ("Retry-After", "1")), (503, "unavailable"))
# A run that holds the lock never reads it so often in a row.
_LOOKS_OF_A_WAITER = 3


class Saboteur:
    def __init__(self, on_write: Callable[[Request], None], schedule: Schedule | None = None) -> None:
        """With no schedule it only watches."""
        # Called at the moment, before the run has the answer to its request.
        self.strike: Callable[[], None] = lambda: None
        self.struck_after = ""
        self.writes: list[str] = []
        self.reads_before_a_write = 0
        self.made_noise = False
        self._on_write, self._schedule = on_write, schedule
        self._chance = random.Random(schedule.seed if schedule else 0)
        self._requests_since = self._looks_at_the_lock = 0
        self._lasting: object = None
        self._next: object = None
        self._mutex = threading.Lock()

    @property
    def waits_for_the_lock(self) -> bool:
        return self._looks_at_the_lock >= _LOOKS_OF_A_WAITER

    def cut_off(self) -> None:
        """A killed playbook's worker lives on for a moment, and must not write once its Lease has been aged."""
        self._lasting = DROP_BEFORE

    def fault(self, request: Request) -> object:
        with self._mutex:
            fault, self._next = self._lasting or self._next, None
            if not fault and self._schedule and not self.struck_after and self._chance.random() < self._schedule.noise:
                fault, self.made_noise = self._chance.choice(_NOISES), True
            return fault

    def answered(self, request: Request) -> None:
        path = request.path.partition("?")[0]
        is_lock = "/leases" in path
        stores = request.writes and not path.endswith(("reviews", "/token"))
        if stores:
            self._on_write(request)
        with self._mutex:
            self._looks_at_the_lock = self._looks_at_the_lock + 1 if is_lock and not stores else 0
            self.reads_before_a_write += not (self.writes or stores)
            # The clock decides how often a Lease is renewed.
            counts = stores and not (is_lock and request.method == "PUT" and self.writes)
            if self._schedule and len(self.writes) >= self._schedule.writes:
                self._requests_since += 1
            if counts:
                self.writes.append(f"{request.method} {path}")
            if self._is_due():
                self.struck_after = f"{request.method} {path}"
                self._make_trouble()

    def _is_due(self) -> bool:
        if not self._schedule or self.struck_after:
            return False
        return len(self.writes) >= self._schedule.writes and self._requests_since >= self._schedule.requests

    def _make_trouble(self) -> None:
        if self._schedule.trouble is Trouble.OUTAGE:
            self._lasting = self._chance.choice(_NOISES)
        elif self._schedule.trouble is Trouble.STALL:
            self._next = STALL
        self.strike()
