"""The `substrate_move` module's rollback. It needs neither the old source nor its variables: both are on record."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from .._core.errors import Failure, refuse
from .._core.inputs import Input
from .._core.task import Task
from .._kube.objects import Ref
from .._kube.run_options import RunOptions
from .._upstream.source import AX, read_pin
from .guards.busy_pools import foreign_pools
from .guards.compatibility import migration_changes, proto_changes, refuse_incompatible
from .guards.restoring import refuse_during_restore
from .guards.stores import Intent, plan_stores, store_losses
from .guards.versions import applied_migrations
from .inputs.request import read_allowed
from .live.api import require_grpc, schema_of
from .move import census
from .move.mover import Drain, MovePlan, plan_move
from .names import VERSION_LABEL
from .render.pools import given_name
from .steps.run import Run, open_run
from .stored.record import Move, Record

_NO_PROOF = "A retained snapshot shows that an actor's data was kept. It says nothing of whether its work finished."


def rollback(task: Task) -> None:
    variables = Input(task.params["variables"])
    options, drain, allowed = RunOptions.read(variables), Drain.read(task, variables), read_allowed(variables)
    ax = census.Ax(read_pin(variables, AX), variables["registration_ax_endpoint"].text())
    variables.finish()
    require_grpc()
    with open_run(task, replace(options, wait=True), drain.title("rollback")) as run:
        asked = _way_back(run.record)

        def plan() -> MovePlan:
            move = _way_back(run.record)
            if move not in (asked, None):
                raise Failure("Another run changed the install while this one waited. Run again.")
            if move is None:
                return MovePlan(other_work=run.record.move is not None)
            task.result["node_label"] = f"{VERSION_LABEL}={move.target}"
            _refuse_unfit(run, move, allowed)
            # A node that has been released since must not get its root daemon back.
            selector = run.record.releases[run.record.installed].node_selector
            run.proposed = older = replace(run.record.releases[move.target], node_selector=selector)
            found = store_losses(run, older, plan_stores(run, older), Intent(allowed, from_variables=False))
            run.reconciler.refuse_losses(found)
            made = plan_move(run, move, drain, ax)
            made.losses += found
            return made

        done = run.reconcile(plan, lambda made: _carry_out(run, made))
        if done.mover is None and done.other_work:
            task.result["msg"] = "The move of nodes is given up. Run site.yml to put the drained ones back to work."
        elif done.mover is None:
            task.result["msg"] = f"Substrate is at version {run.record.installed}, with no upgrade to roll back."
            task.warn(f"{task.result['msg']} To go to a retired version, upgrade to it.")
        elif task.check_mode:
            done.mover.show_plan()


def _carry_out(run: Run, plan: MovePlan) -> None:
    if (mover := plan.mover) is None:  # Nodes were only catching up, so there is no version to go back to.
        census.discard(run)
        run.save(run.record.move_dropped())
        return
    if run.record.move != mover.move:  # An upgrade's list is of another time, and has no Workspaces.
        census.discard(run)
    mover.begin()
    if comparison := mover.go():
        _finish(run, mover.move, comparison)


def _way_back(record: Record) -> Move | None:
    refuse_during_restore(record)
    move = record.move
    if record.current is None:
        raise Failure("There is no install of Substrate on record to roll back.")
    if move and move.source != move.target:
        return move if move.kind == "rollback" else Move("rollback", move.target, move.source)
    return Move("rollback", record.installed, record.previous) if record.previous else None


def _refuse_unfit(run: Run, move: Move, allowed: Collection[str]) -> None:
    newer, older = run.record.releases[move.source], run.record.releases[move.target]
    applied = applied_migrations(run, newer)
    found = [*migration_changes(applied, older.migrations)]
    if run.record.migrations.items() >= newer.migrations.items():  # Only then can the newer server have written.
        found += proto_changes(schema_of(older).outline, schema_of(newer).outline)
    refuse_incompatible(f"Version {older.version} cannot run on the database as it is now", found, allowed)
    had = set(map(given_name, older.of_kind("WorkerPool")))
    added = [pool for pool in newer.of_kind("WorkerPool") if given_name(pool) not in had]
    # One that an unfinished upgrade added has never been the application's only pool for anything.
    stranded = [*(added if run.record.installed == newer.version else ()), *foreign_pools(run)]
    refuse(
        f"Version {older.version} did not have these pools, and a rollback would leave them with no node. "
        "Nothing was changed. Remove them first:",
        map(str, map(Ref.of, stranded)),
    )


def _finish(run: Run, move: Move, comparison: census.Comparison) -> None:
    task = run.task
    census.discard(run)  # First, or a kill would leave it for the next upgrade to compare with.
    run.save(run.record.moved(move))
    task.result["records"] = vars(comparison)
    label = f"Node-pool templates should carry {task.result['node_label']}."
    for line in (*comparison.lines(), _NO_PROOF, f"The database's schema was not rolled back. {label}"):
        task.note(line)
    refuse(f"Substrate is back at version {move.target}, but not every record was retained:", comparison.losses())
    task.result["msg"] = f"Substrate is back at version {move.target}. Set the variables back to it. {label}"
