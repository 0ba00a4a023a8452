"""The `substrate_converge` module: install, or repair, one version of Substrate."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .._core.errors import Failure, some
from .._core.inputs import Input
from .._core.task import Task
from .._kube.apply.outline import Outline
from .._kube.apply.plan import Change, refuse_problems
from .._kube.apply.reconciler import Plan
from .._kube.objects import Ref, labels_of
from .._kube.run_options import RunOptions
from .guards.busy_pools import disturbs, refuse_if_occupied
from .guards.cluster import check_cluster
from .guards.losses import of_key_pools
from .guards.restoring import refuse_during_restore
from .guards.stores import store_losses
from .guards.versions import NEVER_READY, refuse_new_images, refuse_unfit_successor
from .inputs.request import InstallRequest
from .live.api import require_grpc
from .live.keys import CA_POOLS
from .live.stores import database_of
from .names import COMPONENTS, MOVING, NAMESPACE, POOL_LABEL, STAGES, VERSION_LABEL
from .render.manifests import Item
from .renewal.renewer import announce_renewal, renew_keys
from .renewal.replacement import plan_marks, write_marks
from .steps.nodes import NodePlan, plan_nodes, release_nodes, write_labels
from .steps.pools import await_rollouts, drained_pods, generations, replace_drained
from .steps.run import Run, open_run
from .steps.stages import (
    GATES,
    disturbing,
    ensure_namespaces,
    guard_pools,
    note_kept,
    plan_removals,
    remove_objects,
    rolled_by_controller,
    write_stage,
)
from .steps.worker_accounts import plan_accounts, write_accounts
from .stored.record import Record
from .stored.release import Release

_CONTROLLER_DEED = "Changing the controller's settings, which can roll every pool,"


def converge(task: Task) -> None:
    variables = Input(task.params["variables"], warn=task.warn)
    options, verify_assets = RunOptions.read(variables), variables["substrate_verify_assets"].flag()
    request = InstallRequest.read(variables)
    require_grpc()
    with open_run(task, options, "Substrate") as run:
        install = _Install(run, request, verify_assets)
        install.converge()
        task.result["msg"] = run.reconciler.report.summary()


@dataclass(kw_only=True)
class _InstallPlan(Plan):
    release: Release
    record: Record
    items: list[Item]
    nodes: NodePlan
    rolled_by_controller: list[Ref]
    drained: list[Change]
    key_marks: list[Change]
    # Adds what the steps after the write will do.
    announce: Callable[[_InstallPlan, Outline], None]

    def outline(self) -> Outline:
        outline = super().outline()
        edited = [change.ref for change in self.changes if disturbs(change)]
        outline.restarts += (f"the workers of {pool}" for pool in (*edited, *self.rolled_by_controller))
        outline.facts.append(self.release.outline_fact)
        self.announce(self, outline)
        return outline

    @property
    def stages(self) -> set[str]:
        return {change.layer for change in self.changes if change.writes and change.wanted}


class _Install:
    def __init__(self, run: Run, request: InstallRequest, verify_assets: bool) -> None:
        self._run, self._task, self._request, self._verify_assets = run, run.task, request, verify_assets
        self._checked = False
        # An unchanged run need not ask for them twice.
        self._has_every_atespace = False

    def converge(self) -> None:
        run, task = self._run, self._task
        plan = run.reconcile(self._plan, self._write)
        renew_keys(run, plan.release, self._request.settings.key_rotation)
        if not task.check_mode:
            self._wait(plan.release, COMPONENTS)
        self._prune(plan)
        if not task.check_mode:
            self._note_proven(plan.release)
        self._make_atespaces(plan.release)

    def _plan(self) -> _InstallPlan:
        run, record, request = self._run, self._run.record, self._request
        refuse_during_restore(record)
        self._refuse_other_version()
        release, key_items = request.render(run, record.current.pool_suffix if record.current else "", writes_keys=True)
        run.proposed = release
        if not self._checked:
            check_cluster(run, release)
            self._checked = True
        if record.torn_down:
            refuse_unfit_successor(run, record.releases[record.installed], release, request.allowed)
        elif record.current:
            refuse_new_images(record, release)
        items = [*release.items, *key_items]
        changes = run.plan(items)
        refuse_problems(changes)
        found = [*of_key_pools(changes, record.inventory), *run.volume_losses(release)]
        found += store_losses(run, release, changes, request.intent)
        nodes = plan_nodes(run, release, selector_given="substrate_node_selector" not in request.unset)
        if record.previous:
            run.task.note(
                f"The pools and atelet of {record.previous} are kept for a rollback. "
                "To remove them, run substrate_upgrade.yml with substrate_retire=true."
            )
        removals = plan_removals(run, self._unwanted(release))
        guard_pools(run, [*changes, *removals])
        rolled = rolled_by_controller(run, changes)
        refuse_if_occupied(run, rolled, _CONTROLLER_DEED, drains=run.options.wait)
        drained = self._drained(release)
        run.task.result.update(version=release.version, node_label=f"{VERSION_LABEL}={release.version}")
        if nodes.joining:
            run.task.note(f"Node-pool templates should carry the label {run.task.result['node_label']}.")
        next_record, key_marks = record.converging(release), plan_marks(key_items, changes)
        return _InstallPlan(
            changes=[*changes, *key_marks, *nodes.changes, *drained, *plan_accounts(run, self._in_use(release))],
            removals=removals,
            losses=found,
            other_work=next_record.is_unsaved or record.inventory.lacks(changes) or _any_goes(removals),
            release=release,
            record=next_record,
            items=items,
            nodes=nodes,
            rolled_by_controller=rolled,
            drained=drained,
            key_marks=key_marks,
            announce=self._announce,
        )

    def _announce(self, plan: _InstallPlan, outline: Outline) -> None:
        run, settings = self._run, self._request.settings
        # A Secret holds these, and an approval covers no value of a Secret.
        outline.facts.append(f"The database is {database_of(settings.database.url)}, {settings.database.schema}")
        pools = [item.body for item in plan.items if item.ref in CA_POOLS]
        announce_renewal(run, plan.release, settings.key_rotation, pools, outline)
        if not settings.atespaces or not run.options.wait:
            return
        missing = sorted(set(settings.atespaces))
        if run.record.current:
            with contextlib.suppress(Failure):
                missing = self._missing_atespaces(plan.release)
        self._has_every_atespace = not missing and not plan.differs
        if plan.differs:  # The write may replace the server.
            run.api.close()
        outline.deeds += [f"The atespace {name} is made, unless it exists by then." for name in missing]

    def _missing_atespaces(self, release: Release) -> list[str]:
        with self._run.api.session(release) as substrate:
            return sorted(set(self._request.settings.atespaces) - substrate.atespaces())

    def _in_use(self, release: Release) -> list[Release]:
        record = self._run.record
        return [release, record.releases[record.previous]] if record.previous else [release]

    def _unwanted(self, release: Release) -> set[Ref]:
        return set(self._run.record.inventory.entries).difference(*(each.refs for each in self._in_use(release)))

    def _drained(self, release: Release) -> list[Change]:
        """A run that was stopped leaves these. If the API cannot say, the wait reports that."""
        try:
            return drained_pods(self._run, _pools(release))
        except Failure:
            return []

    def _write(self, plan: _InstallPlan) -> None:
        run = self._run
        ensure_namespaces(run, plan.release)
        run.adopt(plan.record)
        run.writer.write([change for change in plan.changes if not change.writes], run.record.inventory)
        write_marks(run, plan.key_marks)
        write_accounts(run, self._in_use(plan.release))
        for index, stage in enumerate(STAGES):
            if stage == "pools" and {"atelet", "pools"} <= plan.stages:  # A worker is of no use without it.
                self._wait(plan.release, ("atelet",))
            if stage in plan.stages:
                self._write_stage(plan, stage)
                run.task.progress(f"Wrote the stage {stage}")
            if stage == "definitions":
                # Only now can the server judge the pools and the configs.
                refuse_problems(
                    run.plan(Item(c.layer, c.wanted.body) for c in plan.changes if c.unvalidated and c.wanted)
                )
                write_labels(run, [*plan.nodes.joining, *plan.nodes.tidying], {MOVING: None})
            if stage in GATES and plan.stages & set(STAGES[index + 1 :]):
                self._wait(plan.release, GATES[stage])
        release_nodes(run, plan.nodes.leaving)
        if plan.drained:
            self._replace_drained(plan)

    def _write_stage(self, plan: _InstallPlan, stage: str) -> None:
        rolled = plan.rolled_by_controller if stage == "controller" else []
        if stage == "pools" and any(map(disturbs, plan.changes)):
            # One that is down would roll the workers later, when they have actors again.
            self._wait(plan.release, ("controller",))
        # Someone else's workers are only checked, since no later run would replace those that are left drained.
        ours = [pool for pool in rolled if pool in self._run.record.inventory.entries]
        refuse_if_occupied(self._run, [pool for pool in rolled if pool not in ours], _CONTROLLER_DEED, drains=False)
        with disturbing(self._run, ours, _CONTROLLER_DEED):
            write_stage(self._run, [item for item in plan.items if item.stage == stage])
            if rolled:
                self._wait(plan.release, ("controller",))

    def _replace_drained(self, plan: _InstallPlan) -> None:
        """The stopped run may have begun a rollout, which must end first."""
        run, pods = self._run, [change.live for change in plan.drained if change.live]
        hosts = {(pod["metadata"]["namespace"], labels_of(pod)[POOL_LABEL]) for pod in pods}
        pools = [pool for pool in _pools(plan.release) if (pool.namespace, pool.name) in hosts]
        before = generations(run, pools)
        self._wait(plan.release, ("controller",))
        await_rollouts(run, before)
        replace_drained(run, pools)

    def _prune(self, first: _InstallPlan) -> None:
        """After the wait, so that nothing goes before its successor works, and the API can say what is in use."""
        run, release = self._run, first.release
        if run.task.check_mode or not first.removals:
            note_kept(run, first.removals)
            return

        def plan() -> Plan:
            is_ours = run.record.installed == release.version and not run.record.move
            removals = plan_removals(run, self._unwanted(release) if is_ours else ())
            return Plan(removals=removals, other_work=_any_goes(removals))

        done = run.reconcile(plan, lambda made: remove_objects(run, made.removals), is_part=True)
        note_kept(run, done.removals)

    def _wait(self, release: Release, components: tuple[str, ...]) -> None:
        run = self._run
        if not run.options.wait:
            run.task.note("Skipped, since agentinfra_wait is off: readiness, the asset check and the atespaces.")
            return
        inspector = run.inspector(release, verify_assets=self._verify_assets)
        inspector.unblock = partial(run.reconciler.unblock, layer="database")
        try:
            inspector.wait(components, run.timeout, run.reconciler.check)
        finally:
            run.task.result["components"] = [finding.as_result() for finding in inspector.all_findings()]

    def _note_proven(self, release: Release) -> None:
        run = self._run

        def plan() -> Plan:
            return Plan(other_work=run.record.found_ready(release).proven != run.record.proven)

        if run.options.wait:
            run.reconcile(plan, lambda _plan: run.save(run.record.found_ready(release)))

    def _make_atespaces(self, release: Release) -> None:
        run, wanted = self._run, set(self._request.settings.atespaces)
        if not wanted or not run.options.wait:
            return
        missing: list[str] = []

        def plan() -> Plan:
            try:
                missing[:] = [] if self._has_every_atespace else self._missing_atespaces(release)
            except Failure:
                if not run.task.check_mode:
                    raise
                missing[:] = sorted(wanted)  # There is no API to ask yet.
            return Plan(other_work=bool(missing))

        def write(_plan: Plan) -> None:
            with run.api.session(release) as substrate:
                for name in list(missing):
                    run.writer.check()
                    if substrate.create_atespace(name):
                        run.task.result["changed"] = True
                    else:
                        missing.remove(name)

        run.reconciler.reconcile(plan, write)
        run.task.result["atespaces_created"] = missing

    def _refuse_other_version(self) -> None:
        record, version, pin = self._run.record, self._request.settings.version, self._request.pin
        if record.move:
            undoing = f", or substrate_rollback.yml, which {record.move.undoing(record.previous)}"
            raise Failure(
                f"Substrate is in the middle of {record.move}, so nothing was changed. "
                f"Run {record.move.playbook} to finish it{undoing if record.move.kind == 'upgrade' else ''}."
            )
        current = record.current
        if current and (current.version, current.commit) != (version, pin.commit):
            same_name = " Give the new commit its own substrate_version." if current.version == version else ""
            raise Failure(
                f"Substrate is installed at version {current.version} (commit {current.commit}), and the variables "
                f"ask for {version} (commit {pin.commit}). Nothing was changed. Use substrate_upgrade.yml.{same_name}"
                + ("" if record.proven else f" {NEVER_READY}")
            )
        daemons = [] if current else self._run.cluster.find("apps/v1", "DaemonSet", NAMESPACE, labels=VERSION_LABEL)
        if others := sorted({labels_of(daemon)[VERSION_LABEL] for daemon in daemons} - {version}):
            raise Failure(
                f"Someone else has installed Substrate here, at version {some(others)}, and the variables ask for "
                f"{version}. Nothing was changed. Take it over with site.yml at its own version and agentinfra_adopt, "
                "and then use substrate_upgrade.yml."
            )


def _pools(release: Release) -> list[Ref]:
    return list(map(Ref.of, release.of_kind("WorkerPool")))


def _any_goes(removals: list[Change]) -> bool:
    """From the cluster or only from the record."""
    return not all(change.postponed for change in removals)
