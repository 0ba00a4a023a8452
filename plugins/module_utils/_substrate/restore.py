"""The `substrate_restore` module: put back the keys, the records and their owners, and leave the rest to site.yml."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from .._archive.reader import Archive
from .._archive.request import RestoreRequest
from .._core.errors import Failure, refuse, reworded, some
from .._core.inputs import Input
from .._core.task import Task
from .._kube.apply.outline import Outline
from .._kube.apply.plan import Change, refuse_problems
from .._kube.apply.reconciler import Plan
from .._kube.objects import Object, Ref, is_terminating
from .._kube.rights import Right, missing_rights
from .._kube.run_options import RunOptions
from .._upstream.ledger_place import LEDGER
from .guards.cluster import check_cluster
from .guards.losses import of_key_pools
from .guards.stores import plan_stores, store_losses
from .guards.versions import refuse_new_images, refuse_unfit_successor
from .inputs.request import InstallRequest
from .live import keys
from .live.api import require_grpc
from .live.stores import API_SERVER
from .names import POOL_LABEL
from .render.manifests import Item
from .renewal.replacement import plan_marks, write_marks
from .saved import ledger, scripts
from .saved.contents import DUMP, MOVED_ON, NO_DATABASE, RECORD, Contents, Identity
from .saved.database import Database, Survey
from .saved.pools import has_expired, left_out, plan_replacements, pool_losses, to_restore
from .steps.revocation import await_pods_gone
from .steps.run import Run, open_run
from .steps.stages import GATES, ensure_namespaces, write_stage
from .stored.record import Record
from .stored.release import Release

# What the keys need, and then what the bundled database needs to start.
_FOR_KEYS = ("definitions", "keys", "settings")
_FOR_DATABASE = (*_FOR_KEYS, "signer", "database")
# They write to the database, and would go on with what they had read from the empty one.
_WRITERS = ("api", "controller")
_NEVER_REWOUND = "A dump goes only into an empty database, whatever is consented to, since actors are never rewound."
_TO_EMPTY = "To discard this database yourself, see docs/backup.md."
_OLD_PLACES = (
    "An actor that was awake or paused at the backup needs the worker or the node that it was on. Where that is gone, "
    "it has lost all since its last snapshot in a bucket."
)


def restore(task: Task) -> None:
    variables = Input(task.params["variables"], warn=task.warn)
    options, source = RunOptions.read(variables), RestoreRequest.read(variables)
    request = InstallRequest.read(variables)
    require_grpc()
    # The load depends on the database having started.
    with (
        source.open(task, "substrate") as archive,
        open_run(task, replace(options, wait=True), "the restore of Substrate") as run,
    ):
        _Restore(run, request, archive).go()


@dataclass(kw_only=True)
class _RestorePlan(Plan):
    release: Release
    record: Record
    ledger: Change
    items: list[Item] = field(default_factory=list)
    replacements: list[Change] = field(default_factory=list)
    key_marks: list[Change] = field(default_factory=list)
    database_answered: bool = False
    # Why an unfinished restore can never finish. The plan then only gives it up.
    obstacle: str = ""

    def outline(self) -> Outline:
        outline = super().outline()
        outline.facts.append(self.release.outline_fact)
        outline.deeds += ["The unfinished restore is given up."] if self.obstacle else []
        return outline


class _Restore:
    def __init__(self, run: Run, request: InstallRequest, archive: Archive) -> None:
        self._run, self._task, self._request, self._archive = run, run.task, request, archive
        self._saved = Contents.from_data(archive.record(RECORD))
        self._has_dump = self._saved.identity.bundled
        self._stages = _FOR_DATABASE if self._has_dump else _FOR_KEYS
        self._checked = False

    def go(self) -> None:
        task, archive = self._task, self._archive
        task.result.update(version=self._saved.identity.version, backup_id=archive.id)
        plan = self._run.reconcile(self._plan, self._write)
        backup = f"the backup {archive.id} of {archive.created}"
        if plan.obstacle:
            verb = (
                "can be given up, by restore.yml with agentinfra_backup=substrate" if task.check_mode else "is given up"
            )
            raise Failure(f"{plan.obstacle} The restore {verb}. Then run site.yml to start the API server again.")
        if not plan.differs:
            task.result["msg"] = f"Substrate was already restored from {backup}, and is left as it is."
        else:
            for line in (MOVED_ON, _OLD_PLACES if self._has_dump else NO_DATABASE):
                task.note(line)
            done = f"Substrate is restored from {backup}. Run site.yml to finish the install."
            task.result["msg"] = f"Substrate would be restored from {backup}." if task.check_mode else done
        task.note(task.result["msg"])

    def _plan(self) -> _RestorePlan:
        run, record, saved = self._run, self._run.record, self._saved
        live_pools, live_ledger = run.cluster.get_many(keys.POOLS), run.cluster.get(LEDGER)
        pools = to_restore(saved.pools, live_pools, run.cluster.client.now())
        suffix = record.current.pool_suffix if record.current else ""
        release, key_items = self._request.render(run, suffix, writes_keys=True, restored=pools)
        run.proposed = release
        self._refuse_unfit(release)
        idle = _RestorePlan(release=release, record=record, ledger=ledger.plan_ledger(live_ledger, saved.ledger))
        unfinished = record.restoring or ledger.held_for(live_ledger)
        found = self._survey(release, unfinished, any(map(live_pools.get, pools))) if self._has_dump else Survey()
        is_loaded = self._is_loaded(found)
        if not (unfinished or pools or idle.ledger.writes) and (is_loaded or not self._has_dump):
            return idle
        if found.occupied and not (is_loaded and unfinished):
            return replace(idle, other_work=True, obstacle=_obstacle(found, unfinished))

        self._judge_unrestored({ref: pool for ref, pool in live_pools.items() if ref not in pools})
        items = [item for item in (*release.items, *key_items) if item.stage in self._stages]
        replacements = plan_replacements(key_items, {ref: live_pools[ref] for ref in pools})
        changes = run.plan(item for item in items if item.ref not in {each.ref for each in replacements})
        refuse_problems(changes)
        losses = [*pool_losses(replacements), *ledger.ledger_losses(idle.ledger)]
        losses += of_key_pools((change for change in changes if change.ref not in pools), record.inventory)
        losses += store_losses(run, release, plan_stores(run, release), self._request.intent)
        writers = {Ref.of(body) for body in self._writers(release)}
        self._warn_of_workers(replacements)
        key_marks = plan_marks(key_items, changes)
        return replace(
            idle,
            changes=[*changes, *replacements, *key_marks, *([idle.ledger] if idle.ledger.writes else [])],
            removals=run.removals(writers),
            losses=losses,
            other_work=True,
            record=record.restore_begun(release, self._archive.id, saved.migrations),
            items=items,
            replacements=replacements,
            key_marks=key_marks,
            database_answered=not found.trouble,
            deeds=[
                f"Substrate is restored from the backup {self._archive.id} of {self._archive.created}.",
                f"Registration is held off meanwhile, by a mark on {LEDGER}, which is made if it is missing.",
                *([self._load_deed()] if self._has_dump and not is_loaded else []),
            ],
        )

    def _refuse_unfit(self, release: Release) -> None:
        run, record, saved, wanted = self._run, self._run.record, self._saved.identity, Identity.of(release)
        refuse("The backup does not fit the variables, so nothing was changed:", saved.misfits(wanted))
        if saved.snapshots != wanted.snapshots:
            self._task.warn(
                f"The backup's snapshots were in {saved.snapshots}, and the variables name {wanted.snapshots}. No "
                "actor can resume unless the same buckets are there."
            )
        refuse("The restore was refused, so nothing was changed:", _in_the_way(run, release))
        if record.current:
            refuse_new_images(record, release)
        elif record.torn_down and not self._has_dump:
            refuse_unfit_successor(run, record.releases[record.installed], release, self._request.allowed)
        if not self._checked:
            rights = (Right(verb, "", "configmaps", LEDGER.namespace) for verb in ("create", "patch"))
            refuse("The credential lacks these rights, so nothing was changed:", missing_rights(run.cluster, rights))
            check_cluster(run, release)
            self._checked = True

    def _judge_unrestored(self, live: dict[Ref, Object | None]) -> None:
        """`live` has the pools that the backup's do not replace."""
        now = self._run.cluster.client.now()
        refuse(
            "The database cannot start with these key pools, so nothing was changed. Delete them, and run again:",
            (f"{ref} has expired" for ref, pool in live.items() if self._has_dump and has_expired(pool, now)),
        )
        for line in left_out(self._saved.pools, live, now):
            self._task.warn(line)

    def _survey(self, release: Release, unfinished: str, replaces_keys: bool) -> Survey:
        """An unfinished restore has seen the volume empty, and the load looks again. That is too late for the keys."""
        claims = list(filter(None, self._run.cluster.get_many(claim for _, claim, _ in release.claims()).values()))
        refuse(
            "The database's volume is about to go, so nothing was changed. Deleting its pod lets it go, with all "
            "that it holds, so take a backup first if that matters. Run again once it is gone:",
            (f"{Ref.of(claim)} is being deleted" for claim in claims if is_terminating(claim)),
        )
        found = Database(self._run, release).survey()
        if found.trouble and claims and not unfinished:
            raise Failure(
                f"{Ref.of(claims[0])} exists, and its database cannot be asked whether it is empty: {found.trouble}. "
                f"Nothing was changed. {_NEVER_REWOUND} Run site.yml to start it, and then restore. {_TO_EMPTY}"
            )
        if found.trouble and claims and replaces_keys:
            raise _not_known_empty(found)
        return found

    def _is_loaded(self, found: Survey) -> bool:
        """The mark stays when the records are deleted, and the same backup can then be loaded again."""
        return found.backup == self._archive.id and (bool(found.occupied) or self._saved.was_empty)

    def _writers(self, release: Release) -> list[Object]:
        return [body for stage in _WRITERS for body in release.workloads(stage)] if self._has_dump else []

    def _warn_of_workers(self, replacements: list[Change]) -> None:
        if any(each.ref in keys.SIGNER_POOLS.values() for each in replacements) and (
            pods := self._run.cluster.find("v1", "Pod", labels=POOL_LABEL, brief=True)
        ):
            self._task.warn(
                f"These workers trust only the keys that are replaced. Delete them after the restore, and before "
                f"site.yml: {some(map(Ref.of, pods))}"
            )

    def _load_deed(self) -> str:
        size = self._archive.size(DUMP) / 1e6
        return f"Substrate's empty database is loaded with {size:.1f} MB."

    def _write(self, plan: _RestorePlan) -> None:
        run = self._run
        if plan.obstacle:
            self._end(None)
            return
        ensure_namespaces(run, plan.release)
        run.save(plan.record)
        ledger.hold(run, plan.ledger.live, self._archive.id)
        if writers := self._writers(plan.release):
            run.remove(plan.removals)
            await_pods_gone(run, writers)
            self._refuse_late_records(plan)
        write_marks(run, plan.key_marks)
        run.write(plan.replacements)
        for stage in self._stages:
            write_stage(run, [item for item in plan.items if item.stage == stage])
            run.task.progress(f"Wrote the stage {stage}")
            if stage in GATES:
                inspector = run.inspector(plan.release)
                inspector.unblock = lambda pod: run.reconciler.unblock(pod, "database")
                inspector.wait(GATES[stage], run.timeout, run.reconciler.check)
        if self._has_dump:
            self._load(plan.release)
        self._end(plan.ledger)

    def _refuse_late_records(self, plan: _RestorePlan) -> None:
        """The API server has served since the plan. This is the last moment at which the keys are still the same."""
        found = Database(self._run, plan.release).survey()
        if found.trouble and plan.database_answered and plan.replacements:
            raise _not_known_empty(found)
        if found.occupied and found.backup != self._archive.id:
            obstacle = _obstacle(found, self._archive.id)
            self._end(None)
            raise Failure(f"{obstacle} The restore is given up. Run site.yml to start the API server again.")

    def _load(self, release: Release) -> None:
        run, archive, database = self._run, self._archive, Database(self._run, release)
        found = Survey()

        def answers() -> bool:
            nonlocal found
            try:
                database.end_stray_loads()
                found = database.survey()
            except Failure as failure:
                run.writer.check()  # A lost lock is not the database's trouble.
                found = Survey(trouble=str(failure))
            return not found.trouble

        try:
            run.writer.wait_for("Substrate's database to answer", answers, run.timeout)
        except Failure as failure:
            cause = f"\nThe database could not be asked: {found.trouble}" if found.trouble else ""
            raise reworded(failure, f"{failure}{cause}") from None
        if self._is_loaded(found):
            return
        run.task.progress("Loading Substrate's database")
        database.run(scripts.load(archive.stream(DUMP), archive.id))
        if database.survey().backup != archive.id:
            raise Failure("The load of Substrate's database is not known to have been committed. Run again.")
        run.task.progress("Loaded Substrate's database")

    def _end(self, change: Change | None) -> None:
        ledger.release(self._run, change)
        if self._run.record.restoring:
            self._run.save(self._run.record.restore_ended())


def _in_the_way(run: Run, release: Release) -> list[str]:
    record, current = run.record, run.record.current
    if record.move:
        return [f"Substrate is in the middle of {record.move}. Run {record.move.playbook} to finish it"]
    if current and (current.version, current.commit) != (release.version, release.commit):
        return [f"Version {current.version} (commit {current.commit}) is installed here. Tear it down first"]
    if API_SERVER not in record.inventory.entries and run.cluster.get(API_SERVER):
        return ["Someone else has installed Substrate here. Take it over with site.yml first"]
    return []


def _not_known_empty(found: Survey) -> Failure:
    return Failure(
        f"Substrate's database can no longer be asked whether it is empty: {found.trouble}. Its keys are replaced "
        "only if it is, so the restore stays unfinished, and the API server may be stopped. Run restore.yml again "
        "if the database comes back. Otherwise give the restore up: scale any workers' Deployments to 0, run "
        "teardown.yml with agentinfra_teardown=substrate, and then site.yml. That keeps the database, and the keys "
        "as they now are, including any that a stopped run has already replaced."
    )


def _obstacle(found: Survey, unfinished: str) -> str:
    """Returns only if records have come in the way of an unfinished restore, which must then block nothing further."""
    if unfinished and found.backup == unfinished:
        raise Failure(
            f"The database holds the backup {unfinished}, whose restore is unfinished. Nothing was changed. "
            "Run restore.yml with that backup."
        )
    problem = f"Substrate's database has records in {some(found.occupied)}. {_NEVER_REWOUND}"
    if not unfinished:
        raise Failure(f"{problem} Nothing was changed. Restore on another cluster. {_TO_EMPTY}")
    return problem
