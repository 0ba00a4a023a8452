"""Substrate's part of the `backup` module: the bundled database, the key pools and the registration ledger."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from .._archive.writer import ArchiveWriter
from .._core.errors import Failure, refuse
from .._core.inputs import Input
from .._core.task import Task
from .._kube.apply.reconciler import Plan
from .._kube.apply.report import Report
from .._kube.client.cluster import Cluster
from .._kube.objects import Object, Ref, dig
from .._kube.rights import Right, missing_rights
from .._kube.run_options import RunOptions
from .._upstream import ledger_place
from .._upstream.ledger_place import LEDGER
from .guards.restoring import refuse_during_restore
from .live import keys
from .names import NAMESPACE
from .saved.contents import DUMP, MOVED_ON, NO_DATABASE, RECORD, Contents, Identity
from .saved.database import Database
from .steps.run import Run, run_on
from .stored.release import Release


@contextlib.contextmanager
def prepare(
    task: Task, cluster: Cluster, options: RunOptions, variables: Input
) -> Iterator[Callable[[ArchiveWriter], dict[str, Any]]]:
    variables.finish()
    with contextlib.ExitStack() as locks:
        run = locks.enter_context(run_on(task, cluster, options, Report(Task({}))))
        has_ledger = cluster.get(LEDGER) is not None
        run.reconcile(partial(_plan, run, has_ledger), lambda _plan: None)
        if has_ledger:  # Or a template could be in the dump, and its owner not in the ledger.
            registration = options.reconciler(task, cluster, ledger_place.HOME, {}, report=Report(Task({})))
            locks.enter_context(registration).reconcile(lambda: Plan(needs_lock=True), lambda _plan: None)
        yield partial(_save, run)


def _plan(run: Run, has_ledger: bool) -> Plan:
    release = _installed(run)
    is_bundled = bool(release.workloads("database"))
    lacking = missing_rights(run.cluster, _rights(is_bundled, has_ledger))
    refuse("The credential lacks these rights, so no backup was taken:", lacking)
    if is_bundled and (trouble := Database(run, release).survey().trouble):
        way_out = "Run site.yml to start it, or copy its volume as docs/substrate-runbooks.md says"
        raise Failure(f"Substrate's database cannot be dumped, so no backup was taken: {trouble}. {way_out}.")
    _pools(run)
    run.task.note(MOVED_ON)
    if not is_bundled:
        run.task.note(NO_DATABASE)
    return Plan(needs_lock=True)


def _installed(run: Run) -> Release:
    """A teardown keeps all that is saved, so it is no obstacle."""
    record = run.record
    refuse_during_restore(record)
    if record.move and record.move.source != record.move.target:
        raise Failure(
            f"Substrate is in the middle of {record.move}, so its database fits no one version, and no backup was "
            f"taken. Run {record.move.playbook} to finish it."
        )
    if record.installed not in record.releases:
        raise Failure("Substrate is not installed here by this collection, so no backup was taken.")
    return record.releases[record.installed]


def _rights(is_bundled: bool, has_ledger: bool) -> Iterator[Right]:
    for namespace in (NAMESPACE, LEDGER.namespace) if has_ledger else (NAMESPACE,):
        for verb in ("get", "create", "update", "delete"):
            yield Right(verb, "coordination.k8s.io", "leases", namespace)
    yield from (Right("get", "", "secrets", pool.namespace) for pool in keys.POOLS)
    if is_bundled:
        yield Right("list", "", "pods", NAMESPACE)
        yield from (Right(verb, "", "pods/exec", NAMESPACE) for verb in ("get", "create"))


def _pools(run: Run) -> dict[Ref, Object]:
    """A lost key is no reason to leave the records without a backup."""
    found = {}
    for ref in keys.POOLS:
        pool = run.cluster.get(ref)
        if pool and keys.is_readable(ref, pool):
            found[ref] = pool
        else:
            trouble = keys.damage(ref, pool) if pool else "it does not exist"
            run.task.warn(f"{ref} is not in the backup, since {trouble}. Keep an earlier backup that has it.")
    return found


def _save(run: Run, archive: ArchiveWriter) -> dict[str, Any]:
    release, ledger = _installed(run), dig(run.cluster.get(LEDGER), "data") or {}
    found = Database(run, release).survey() if release.workloads("database") else None
    is_empty = bool(found and not (found.occupied or found.trouble))
    contents = Contents(Identity.of(release), run.record.migrations, _pools(run), ledger, is_empty)
    archive.add_record(RECORD, contents.as_data())
    size = None
    if contents.identity.bundled:
        run.task.progress("Dumping Substrate's database")
        size = archive.add_stream(DUMP, Database(run, release).dump())
    run.reconciler.check()
    if (dig(run.cluster.get(LEDGER), "data") or {}) != ledger:  # A first registration, which found no lock.
        raise Failure("Records were registered while the database was dumped, so no backup was taken. Run again.")
    return {
        "version": release.version,
        "commit": release.commit,
        "database_bytes": size,
        "key_pools": [ref.name for ref in contents.pools],
        "ledger": bool(ledger),
    }
