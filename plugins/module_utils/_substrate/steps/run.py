"""One task's hold on the install: its record, its lock, its API, and the writing of its stages."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from ..._core.losses import Loss
from ..._core.task import Task
from ..._kube.apply.ownership import OWNER_ANNOTATION, Owner
from ..._kube.apply.plan import Change, Wanted
from ..._kube.apply.planner import plan_objects
from ..._kube.apply.prune import plan_removal
from ..._kube.apply.reconciler import AnyPlan, Home, Reconciler
from ..._kube.apply.report import Report
from ..._kube.apply.review import Review
from ..._kube.checks import POD_SECURITY
from ..._kube.client.cluster import Cluster
from ..._kube.objects import DOMAIN, Object, Ref, annotations_of, dig, labels_of
from ..._kube.run_options import RunOptions
from ..guards import losses
from ..live import keys
from ..live.api import Api
from ..live.migrations import newest
from ..live.stores import API_SERVER
from ..names import INVENTORY, OWNER
from ..readiness.inspector import DEFAULT_TIMEOUT, Inspector
from ..render.manifests import Item
from ..stored.record import Record
from ..stored.release import Release

if TYPE_CHECKING:
    from ..._upstream.substrate import Substrate

_LABEL = f"{DOMAIN}/substrate"
_UPSTREAMS_INSTALLER = "ate-setup"


class Run:
    def __init__(self, reconciler: Reconciler, options: RunOptions) -> None:
        self.reconciler, self.options = reconciler, options
        self.task, self.cluster, self.writer = reconciler.task, reconciler.cluster, reconciler.writer
        self.api = Api(self.cluster)
        self.owner = Owner(OWNER, self._marked_owner, options.adopt)
        self.timeout = options.timeout or DEFAULT_TIMEOUT
        self.record = Record.read(self.cluster)
        # What the variables have rendered. Only a write puts it on record.
        self.proposed: Release | None = None
        self.can_drain = False
        # When this run last wrote something that could mend a component.
        self.wrote_at = 0.0

    def reconcile(
        self, plan: Callable[[], AnyPlan], write: Callable[[AnyPlan], object], *, is_part: bool = False
    ) -> AnyPlan:
        """Another run may have finished while this one waited, so each later plan starts from the stored record."""

        def afresh() -> AnyPlan:
            self.record = Record.read(self.cluster)
            return plan()

        return self.reconciler.reconcile(afresh, write, first=plan(), is_part=is_part)

    def volume_losses(self, release: Release) -> list[Loss]:
        live = self.cluster.get_many(ref for pair in losses.volumes(release) for ref in pair)
        return list(losses.of_volumes(release, live, self.record.inventory))

    def save(self, record: Record) -> None:
        self.adopt(record)
        self.writer.save(record.inventory)

    def adopt(self, record: Record) -> None:
        """It is saved with the inventory's next write."""
        record.inventory.notes = record.as_notes()
        self.record = record

    @property
    def releases(self) -> dict[str, Release]:
        return {**self.record.releases, **({self.proposed.version: self.proposed} if self.proposed else {})}

    def substrate(self) -> AbstractContextManager[Substrate]:
        return self.api.session(*self.releases.values())

    def inspector(self, release: Release, *, runs_pods: bool = True, verify_assets: bool = False) -> Inspector:
        return Inspector(
            self.task,
            self.cluster,
            self.api,
            release,
            newest(self.record.migrations),
            self.wrote_at,
            runs_pods=runs_pods and not self.task.check_mode,
            verify_assets=verify_assets,
            skip_checks=self.options.skip_checks,
        )

    def plan(self, items: Iterable[Item]) -> list[Change]:
        # A recorded Secret has no data, and stays as it is.
        chosen = [item for item in items if not item.ref.is_a("Secret") or "data" in item.body]
        live = self.cluster.get_many((item.ref for item in chosen), f"{_LABEL}=true")
        wanted = [_wanted(item, live[item.ref]) for item in chosen if item.stage != "keys" or not _is_kept(item, live)]
        changes = plan_objects(self.cluster, wanted, live, self.owner, self.record.inventory.uids)
        planned = {change.ref for change in changes}
        kept = [Change(item.ref, "unchanged", item.stage, live[item.ref]) for item in chosen if item.ref not in planned]
        return changes + kept

    def write(self, changes: list[Change]) -> None:
        self.writer.write(changes, self.record.inventory)
        if any(change.writes for change in changes):
            self.wrote_at = self.cluster.client.now()

    def removals(self, refs: Collection[Ref], *, with_data: bool = False) -> list[Change]:
        """What becomes of these recorded objects, now that they are not wanted."""
        entries = self.record.inventory.entries
        return [
            plan_removal(ref, entries[ref], self.cluster.get_in_any_version(ref), self.owner, with_data=with_data)
            for ref in entries
            if ref in refs
        ]

    def remove(self, changes: list[Change]) -> None:
        self.writer.prune(changes, self.record.inventory)

    def _marked_owner(self, live: Object) -> str | None:
        # An object with nothing but a name has no manager, so the API server's speaks for it.
        managers = _managers(live) or _managers(self.cluster.get(API_SERVER))
        return OWNER if _UPSTREAMS_INSTALLER in managers else None


@contextlib.contextmanager
def open_run(task: Task, options: RunOptions, title: str = "") -> Iterator[Run]:
    """With a `title`, the run's first plan is shown under it, and can be approved."""
    with options.connect(task) as cluster:
        review = options.review(task, cluster, title) if title else None
        with run_on(task, cluster, options, review=review) as run:
            yield run


@contextlib.contextmanager
def run_on(
    task: Task, cluster: Cluster, options: RunOptions, report: Report | None = None, review: Review | None = None
) -> Iterator[Run]:
    home = Home(INVENTORY, OWNER, {POD_SECURITY: "privileged"}, "definitions", signed=True)
    pools = dict.fromkeys(keys.POOLS, ("pool",))
    with options.reconciler(task, cluster, home, pools, report=report, review=review) as reconciler:
        run = Run(reconciler, options)
        try:
            yield run
        finally:
            run.api.close()


def _managers(live: Object | None) -> set[str]:
    return {entry.get("manager") for entry in dig(live, "metadata", "managedFields") or []}


def _is_kept(item: Item, live: dict[Ref, Object | None]) -> bool:
    pool = live[item.ref]
    return item.ref in keys.POOLS and pool is not None and keys.is_readable(item.ref, pool)


def _wanted(item: Item, live: Object | None) -> Wanted:
    body = item.body
    if item.ref.is_a("Namespace"):
        return Wanted(body, item.stage, shared=True, partial_manager=_LABEL)
    if item.stage == "keys":  # Outside the inventory, so that nothing can prune them.
        return Wanted(body, item.stage, shared=True, is_key=True)
    marks = {"labels": {**labels_of(body), _LABEL: "true"}}
    marks["annotations"] = {**annotations_of(body), OWNER_ANNOTATION: OWNER}
    body = {**body, "metadata": {**body["metadata"], **marks}}
    if body["kind"] == "WorkerPool" and "replicas" not in body["spec"]:
        # The field is required. The write fails if an autoscaler has changed it since the read.
        body["spec"] = {**body["spec"], "replicas": live["spec"]["replicas"] if live else 1}
    return Wanted(body, item.stage, predecessor=_UPSTREAMS_INSTALLER)
