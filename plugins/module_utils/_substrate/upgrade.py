"""The `substrate_move` module's upgrade."""

from __future__ import annotations

from dataclasses import replace

from .._core.errors import Failure, refuse, some
from .._core.inputs import Input
from .._core.losses import Loss
from .._core.task import Task
from .._kube.apply.reconciler import Plan
from .._kube.checks import POD_SECURITY
from .._kube.objects import Object, Ref
from .._kube.run_options import RunOptions
from .guards.busy_pools import foreign_pools
from .guards.cluster import check_cluster
from .guards.protos import refuse_unguarded
from .guards.restoring import refuse_during_restore
from .guards.stores import plan_stores, store_losses
from .guards.versions import NEVER_READY, refuse_unfit_successor
from .inputs.request import InstallRequest
from .live.api import require_grpc
from .live.nodes import name_of, version_of, wanted_at
from .move import census
from .move.mover import Drain, MovePlan, plan_move
from .names import COMPONENTS, VERSION_LABEL, version_suffix
from .render.pools import given_name
from .steps.run import Run, open_run
from .steps.stages import guard_pools, note_kept, plan_removals, remove_objects
from .steps.worker_accounts import plan_accounts, write_accounts
from .stored.record import Move, Record
from .stored.release import Release

_TAKE_A_BACKUP = (
    "The new API server migrates the database, and no rollback undoes that. Take a backup with backup.yml before the "
    "upgrade begins, and one of an external database with its own tools."
)


def upgrade(task: Task) -> None:
    variables = Input(task.params["variables"], warn=task.warn)
    options, drain = RunOptions.read(variables), Drain.read(task, variables)
    retire = variables["substrate_retire"].flag()
    request = InstallRequest.read(variables)
    require_grpc()
    # Each step depends on the one before it having worked.
    with open_run(task, replace(options, wait=True), drain.title("retirement" if retire else "upgrade")) as run:
        task.result["node_label"] = f"{VERSION_LABEL}={request.settings.version}"
        if retire:
            _retire(run, request)
        else:
            _upgrade(run, request, drain)


def _upgrade(run: Run, request: InstallRequest, drain: Drain) -> None:
    checked_against: list[Object | None] = []

    def plan() -> MovePlan:
        stored = run.record.inventory.live
        is_resumed = bool(drain.handed and run.record.move)  # The play's first task has made the checks.
        move, found = _prepare(run, request, checked=is_resumed or stored in checked_against)
        checked_against.append(stored)
        made = plan_move(run, move, drain)
        made.losses += found
        if made.mover:
            guard_pools(run, made.mover.observer.changes)
            made.changes += plan_accounts(run, (made.mover.observer.source, made.mover.observer.target))
        return made

    done = run.reconcile(plan, lambda made: _carry_out(run, made))
    if done.mover is None:
        run.task.result["msg"] = f"Substrate and every node are already at version {request.settings.version}."
    elif run.task.check_mode:
        done.mover.show_plan()


def _carry_out(run: Run, plan: MovePlan) -> None:
    if (mover := plan.mover) is None:
        return
    move, target = mover.move, mover.observer.target
    for pool in target.of_kind("WorkerPool"):
        run.reconciler.ensure_namespace(pool["metadata"]["namespace"], {POD_SECURITY: "privileged"})
    mover.begin()
    write_accounts(run, (mover.observer.source, target))
    comparison = mover.go()
    if comparison is None:
        return
    census.discard(run)
    run.save(record := run.record.moved(move))
    run.task.result["records"] = vars(comparison)
    label = run.task.result["node_label"]
    run.task.note(f"Now change the label in your node-pool templates to {label}.")
    if record.previous:
        run.task.note(
            f"The pools and atelet of {record.previous} stay, for a rollback. "
            "To remove them, run this playbook with substrate_retire=true."
        )
    if comparison.missing:  # The application may well have deleted them meanwhile.
        run.task.warn(f"These records were there before the upgrade, and are gone: {some(comparison.missing)}")
    if comparison.crashed:
        raise Failure(f"The upgrade is finished, but these actors crashed during it: {some(comparison.crashed, 50)}")
    run.task.result["msg"] = f"Substrate is at version {move.target}. Node-pool templates should carry {label}."


def _prepare(run: Run, request: InstallRequest, *, checked: bool) -> tuple[Move | None, list[Loss]]:
    """No move if there is nothing to do."""
    record, version = run.record, request.settings.version
    current = _installed(run, request)
    source = _source(record, current, version)
    if source is None:
        run.proposed = current = _with_selector(current, request)
        if not (move := _stragglers(run, current)):
            return None, []
        refuse("The move of nodes was refused, so nothing was changed:", _foreign(run, "could not be moved"))
        return move, _store_losses(run, current, request)
    target, _ = request.render(run, version_suffix(version), writes_keys=False)
    run.proposed = target
    if not checked:
        check_cluster(run, target)
        refuse("The upgrade was refused, so nothing was changed:", _obstacles(run, source, target))
        refuse_unfit_successor(run, source, target, request.allowed)
        refuse_unguarded(source, target)
    found = _store_losses(run, target, request)
    if not checked and not record.move:
        _refuse_unhealthy(run, source)
        # A note is shown only when the task ends, which in a real run would be too late.
        (run.task.note if run.task.check_mode else run.task.progress)(_TAKE_A_BACKUP)
    return Move("upgrade", source.version, version), found


def _store_losses(run: Run, target: Release, request: InstallRequest) -> list[Loss]:
    found = store_losses(run, target, plan_stores(run, target), request.intent)
    run.reconciler.refuse_losses(found)  # Before the slower checks.
    return found


def _with_selector(current: Release, request: InstallRequest) -> Release:
    """At the installed version only the nodes move, so of the variables only their selector counts."""
    is_unset = "substrate_node_selector" in request.unset
    return current if is_unset else replace(current, node_selector=request.settings.node_selector)


def _source(record: Record, current: Release, version: str) -> Release | None:
    """The version to leave, or None if `version` is the installed one. An unfinished rollback can be turned round."""
    move = record.move
    if move and move.source != move.target:
        older, newer = (move.source, move.target) if move.kind == "upgrade" else (move.target, move.source)
        if version != newer:
            raise Failure(
                f"Substrate is in the middle of {move}, and the variables name {version}. Nothing was changed. "
                f"Set them to {newer} to go forward, or use substrate_rollback.yml to go back to {older}."
            )
        return record.releases[older]
    if version != current.version and move:
        raise Failure(f"Nodes are still moving to {current.version}. Finish that first, with that version's variables.")
    if version != current.version and record.previous:
        raise Failure(
            f"The pools and atelet of {record.previous} are still there from the last upgrade. Remove them first, with "
            f"substrate_retire and the variables of {current.version}, or go back with substrate_rollback.yml."
        )
    return None if version == current.version else current


def _installed(run: Run, request: InstallRequest) -> Release:
    refuse_during_restore(run.record)
    current = run.record.current
    if current is None:
        raise Failure("There is no install of Substrate on record to upgrade. Run site.yml with the installed version.")
    known = run.record.releases.get(request.settings.version)
    if known and known.commit != request.pin.commit:
        raise Failure(
            f"Version {known.version} is on record with commit {known.commit}, so commit {request.pin.commit} needs "
            "another substrate_version. With an equal one, atelet would be replaced under running actors."
        )
    return current


def _stragglers(run: Run, current: Release) -> Move | None:
    """A node pool whose template has the old label goes on making such nodes."""
    nodes = run.cluster.find("v1", "Node")
    chosen = wanted_at(current.version, nodes, current.node_selector, current.atelet)
    if not chosen:
        raise Failure("No node is eligible, so nothing was changed. Check substrate_node_selector and the taints.")
    astray = any(version_of(node) != (current.version if name_of(node) in chosen else "") for node in nodes)
    return Move("upgrade", current.version, current.version) if run.record.move or astray else None


def _obstacles(run: Run, source: Release, target: Release) -> list[str]:
    old, new = ({given_name(pool) for pool in release.of_kind("WorkerPool")} for release in (source, target))
    shared = [ref for ref in source.refs & target.refs if ref.kind == "WorkerPool" or ref == Ref.of(source.atelet)]
    return [
        *(f"The pool {name} is not in substrate_worker_pools. Remove it with site.yml first" for name in old - new),
        *(
            f"{ref} has the same name in both versions, so it would be replaced under running actors. "
            "Choose another substrate_version"
            for ref in shared
        ),
        *_foreign(run, "would have no workers at the new version"),
    ]


def _foreign(run: Run, trouble: str) -> list[str]:
    advice = "Take it over in site.yml first, or delete it"
    return [f"{Ref.of(pool)} is someone else's, and {trouble}. {advice}" for pool in foreign_pools(run)]


def _refuse_unhealthy(run: Run, source: Release) -> None:
    """By the last asset check, since a new one would be a write."""
    inspector = run.inspector(source, runs_pods=False)
    unseen = (("sandbox", "unknown"), ("migration", "unknown"))
    unready = [found for found in inspector.look(COMPONENTS) if (found.component, found.verdict.state) not in unseen]
    if unready:
        way_out = f"Mend it with site.yml and the variables of {source.version}."
        raise Failure(
            f"Only a healthy install is upgraded, so nothing was changed:\n{inspector.explain(unready)}\n"
            + (way_out if run.record.proven else f"{way_out} {NEVER_READY}")
        )


def _retire(run: Run, request: InstallRequest) -> None:
    def write(plan: Plan) -> None:
        remove_objects(run, plan.removals)
        run.save(run.record.retired())

    note_kept(run, run.reconcile(lambda: _plan_retirement(run, request), write).removals)


def _plan_retirement(run: Run, request: InstallRequest) -> Plan:
    record, current = run.record, _installed(run, request)
    if record.move or current.version != request.settings.version:
        raise Failure(f"substrate_retire is for after the upgrade to {request.settings.version}. Run without it first.")
    if not record.previous:
        run.task.result["msg"] = "Nothing is left of an earlier version."
        return Plan()
    refuse(
        f"Nodes still have version {record.previous}. Run substrate_upgrade.yml without substrate_retire to move them:",
        (name_of(n) for n in run.cluster.find("v1", "Node", brief=True) if version_of(n) == record.previous),
    )
    removals = plan_removals(run, record.releases[record.previous].refs - current.refs)
    guard_pools(run, removals)
    run.task.result["msg"] = f"Version {record.previous} is retired, so no rollback can go back to it."
    return Plan(removals=removals, deeds=[run.task.result["msg"]])
