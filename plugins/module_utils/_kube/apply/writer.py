"""Carries out a plan under the lock: record, write in dependency order, check the replies."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import TypeVar

from ..._core.errors import Failure
from ..._core.task import Task
from ..._readiness.simple_kinds import definition_verdict
from ..._readiness.verdict import Observed
from ..client.cluster import Cluster, concurrently
from ..client.http import ApiError, Conflict
from ..objects import DOMAIN, Object, Ref, dig, is_terminating, namespace_ref, skeleton
from .inventory import Inventory
from .lock import Lock
from .plan import Change, Wanted, defined_kind, dropped_message
from .report import Report

Answer = TypeVar("Answer")

CREATED_BY = f"{DOMAIN}/created-by"
_SETTLE_SECONDS = 60
_RACE_ATTEMPTS = 4
# Each stage can need the ones before it. Kinds that are not listed come last.
_STAGES = (
    ("Namespace", "CustomResourceDefinition"),
    (
        *("ConfigMap", "Secret", "ServiceAccount", "Role", "ClusterRole", "PriorityClass", "RuntimeClass"),
        *("StorageClass", "PersistentVolume", "ResourceQuota", "LimitRange", "NetworkPolicy"),
    ),
    ("RoleBinding", "ClusterRoleBinding", "PersistentVolumeClaim", "Service"),
)


def stage(change: Change) -> int:
    return next((index for index, kinds in enumerate(_STAGES) if change.ref.is_a(*kinds)), len(_STAGES))


def despite_races(attempt: Callable[[], Answer]) -> Answer:
    """Run something that reads, plans and writes, again if another writer got in between."""
    for _ in range(_RACE_ATTEMPTS - 1):
        try:
            return attempt()
        except Conflict:
            time.sleep(0.2)
    return attempt()


@dataclass
class Writer:
    task: Task
    cluster: Cluster
    lock: Lock
    report: Report
    timeout: int | None = None

    def ensure_namespace(self, name: str, owner: str, labels: dict[str, str], layer: str = "") -> None:
        """The lock and the inventory live here, so it comes before both. Only a create marks it as made by us."""
        ref = namespace_ref(name)
        if self.cluster.get(ref) is None:
            try:
                made = self.cluster.create(skeleton(ref, labels=labels, annotations={CREATED_BY: owner}))
            except Conflict:
                return
            self.report.add([Change(ref, "created", layer, after=made)])

    def write(self, changes: list[Change], inventory: Inventory) -> None:
        # Recorded first, so that a run that is killed leaves nothing that a later one cannot find.
        inventory.record(changes)
        self.save(inventory)
        self.report.add(change for change in changes if not change.writes)
        for _, group in groupby(sorted((change for change in changes if change.writes), key=stage), key=stage):
            batch = list(group)
            concurrently(self._write_one, batch)
            for change in batch:
                if change.live and change.ref.is_a("CustomResourceDefinition"):
                    self._await_definition(change.live)
        inventory.record(changes)
        self.save(inventory)

    def remove(self, changes: Iterable[Change], *, await_seconds: int | None = None) -> None:
        """Delete in the reverse of the order of writing. With `await_seconds`, each stage and its pods go first."""
        for _, group in groupby(sorted(changes, key=stage, reverse=True), key=stage):
            batch = list(group)
            doomed = [change.live for change in batch if change.outcome == "deleted" and change.live]
            self.lock.check()
            concurrently(lambda live: self._delete(live, await_seconds), doomed)
            self.report.add(change for change in batch if change.live)

    def unblock(self, pod: Object, layer: str = "") -> None:
        self.remove([Change(Ref.of(pod), "deleted", layer, pod, reason="it was unready and blocked the rollout")])

    def save(self, inventory: Inventory) -> None:
        self.lock.check()
        before = inventory.live
        inventory.save(self.cluster)
        if inventory.live is not before:
            self.task.result["changed"] = True

    def poll(self, waiting_for: str, done: Callable[[], object], seconds: int | None = None) -> None:
        seconds = self.timeout or seconds or _SETTLE_SECONDS
        started, pause, announced = time.monotonic(), 0.05, False
        while not done():
            waited = time.monotonic() - started
            if waited > seconds:
                raise Failure(f"Gave up after {seconds} s of waiting for {waiting_for}. It is safe to run again.")
            if waited > 5 and not announced:
                self.task.progress(f"Waiting for {waiting_for}")
                announced = True
            time.sleep(pause)
            pause = min(1, pause * 1.5)

    def _delete(self, live: Object, await_seconds: int | None) -> None:
        ref = Ref.of(live)
        if not is_terminating(live):
            has_pods = ref.is_a("Deployment", "StatefulSet", "DaemonSet", "Job")
            self.cluster.delete(live, dependents_first=has_pods and await_seconds is not None)
        if await_seconds is not None:
            uid = live["metadata"]["uid"]
            self.poll(f"{ref} to go", lambda: dig(self.cluster.get(ref), "metadata", "uid") != uid, await_seconds)

    def _write_one(self, change: Change) -> None:
        wanted = change.wanted
        if wanted is None:
            return
        self.lock.check()
        if change.recreate and change.live:
            self._delete(change.live, _SETTLE_SECONDS)
        try:
            stored = self._store(wanted, None if change.recreate else change.live)
        except Conflict:
            raise
        except ApiError as error:
            raise Failure(f"{change.ref}: {error.detail}") from None
        change.after = stored
        self.report.add([change])
        change.live, change.recreate = stored, False
        if dropped := dropped_message(wanted.body, stored):
            raise Failure(f"{change.ref}: {dropped}.")

    def _store(self, wanted: Wanted, live: Object | None) -> Object:
        body = wanted.body
        if live is None:
            if wanted.guarded:
                live = self.cluster.create(body)
            else:
                return self.cluster.apply(body, manager=wanted.manager)
        elif not dig(live, "metadata", "managedFields"):
            # As after a restore. The server names a manager for its fields only at the first apply.
            live = self._apply_to(wanted, live)
        managers = wanted.managers(live, live)
        if managers.taken:
            entries = managers.after_takeover(wanted.manager, wanted.ref.api_version)
            version = live["metadata"]["resourceVersion"]
            live = self.cluster.patch(wanted.ref, {"metadata": {"resourceVersion": version, "managedFields": entries}})
        return self._apply_to(wanted, live)

    def _apply_to(self, wanted: Wanted, live: Object) -> Object:
        body = wanted.body
        precondition = "resourceVersion" if wanted.guarded else "uid"
        body = {**body, "metadata": {**body["metadata"], precondition: live["metadata"][precondition]}}
        return self.cluster.apply(body, manager=wanted.manager)

    def _await_definition(self, definition: Object) -> None:
        ref = Ref.of(definition)
        group, kind = defined_kind(definition)
        versions = [f"{group}/{version['name']}" for version in definition["spec"]["versions"] if version["served"]]

        def served() -> bool:
            verdict = definition_verdict(Observed(self.cluster.get(ref) or {}))
            if verdict.state == "failed":
                raise Failure(f"{ref}: {verdict.reason}")
            for version in versions:
                self.cluster.rediscover(version)
            return verdict.state == "ready" and all(self.cluster.resource(version, kind) for version in versions)

        self.poll(f"{ref} to be served", served)
