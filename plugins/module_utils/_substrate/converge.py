"""The `substrate_converge` module: install, or repair, one version of Substrate."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from .._core.errors import Failure, refuse, some
from .._core.inputs import Input
from .._core.task import Task
from .._kube.apply.plan import Change, refuse_problems
from .._kube.apply.reconciler import Plan
from .._kube.checks import POD_SECURITY
from .._kube.objects import Object, labels_of
from .._kube.run_options import RunOptions
from .guards import losses
from .guards.cluster import check_cluster, privileged_namespaces
from .guards.versions import refuse_new_images, refuse_unfit_successor
from .inputs.request import InstallRequest
from .live.api import require_grpc
from .live.nodes import eligible, name_of, version_of
from .names import COMPONENTS, NAMESPACE, STAGES, VERSION_LABEL
from .render.manifests import Item
from .renewal.renewer import renew_keys
from .steps.run import Run, open_run
from .steps.stages import guard_controller, guard_pools, relabel, remove_objects, write_labels, write_stage
from .stored.release import Release

# No later pod can start until these work.
_GATES = {"signer": ("keys", "signer"), "database": ("database",), "api": ("api", "migration")}


def converge(task: Task) -> None:
    variables = Input(task.params["variables"], warn=task.warn)
    options, verify_assets = RunOptions.read(variables), variables["substrate_verify_assets"].flag()
    request = InstallRequest.read(variables)
    require_grpc()
    with open_run(task, options) as run:
        install = _Install(run, request, verify_assets)
        install.converge()
        task.result["msg"] = run.reconciler.report.summary()


@dataclass(kw_only=True)
class _InstallPlan(Plan):
    release: Release
    items: list[Item]
    labels: list[Change]

    @property
    def stages(self) -> set[str]:
        return {change.layer for change in self.changes if change.writes and change.layer in STAGES}


class _Install:
    def __init__(self, run: Run, request: InstallRequest, verify_assets: bool) -> None:
        self._run, self._task, self._request, self._verify_assets = run, run.task, request, verify_assets
        self._checked = False

    def converge(self) -> None:
        run, task = self._run, self._task
        plan = run.reconcile(self._plan, self._write)
        renew_keys(run, plan.release, self._request.settings.key_rotation)
        if not task.check_mode:
            self._wait(plan.release, COMPONENTS)
            if plan.removals:
                remove_objects(run, plan.removals)
            self._note_proven(plan.release)
        self._make_atespaces(plan.release)

    def _plan(self) -> _InstallPlan:
        run, record = self._run, self._run.record
        self._refuse_other_version()
        release, key_items = self._request.render(
            run, record.current.pool_suffix if record.current else "", writes_keys=True
        )
        if not self._checked:
            check_cluster(run, release)
            self._checked = True
        if record.torn_down:
            refuse_unfit_successor(run, record.releases[record.installed], release, self._request.allowed)
        elif record.current:
            refuse_new_images(record, release)
        items = [*release.items, *key_items]
        changes = run.plan(items)
        refuse_problems(changes)
        found = [*losses.of_key_pools(changes, record.inventory), *run.volume_losses(release)]
        nodes = eligible(run.cluster.find("v1", "Node"), release.node_selector, release.atelet)
        if not record.current:
            _refuse_stranded(nodes, release.version)
        retained = record.releases[record.previous].refs if record.previous else set()
        if retained:
            run.task.note(f"The pools and atelet of {record.previous} are kept for a rollback, until substrate_retire.")
        removals = run.removals(record.inventory.entries.keys() - release.refs - retained)
        if record.torn_down:
            record.proven = {}
        record.installed, record.torn_down, record.releases[release.version] = release.version, False, release
        record.migrations |= release.migrations
        guard_pools(run, [*changes, *removals])
        guard_controller(run, changes)
        labels = [relabel(node, {VERSION_LABEL: release.version}) for node in nodes if not version_of(node)]
        run.task.result.update(version=release.version, node_label=f"{VERSION_LABEL}={release.version}")
        if labels:
            run.task.note(f"Node-pool templates should carry the label {run.task.result['node_label']}.")
        return _InstallPlan(
            changes=[*changes, *labels],
            removals=removals,
            losses=found,
            other_work=record.stage() or record.inventory.lacks(changes) or bool(removals),
            release=release,
            items=items,
            labels=labels,
        )

    def _write(self, plan: _InstallPlan) -> None:
        run = self._run
        privileged = privileged_namespaces(plan.release)
        for namespace in map(name_of, plan.release.of_kind("Namespace")):
            level = "privileged" if namespace in privileged else "baseline"
            run.reconciler.ensure_namespace(namespace, {POD_SECURITY: level})
        run.record.stage()
        run.writer.write([change for change in plan.changes if not change.writes], run.record.inventory)
        for index, stage in enumerate(STAGES):
            if stage == "pools" and {"atelet", "pools"} <= plan.stages:  # A worker is of no use without it.
                self._wait(plan.release, ("atelet",))
            if stage in plan.stages:
                write_stage(run, [item for item in plan.items if item.stage == stage])
                run.task.progress(f"Wrote the stage {stage}")
            if stage == "definitions":
                # Only now can the server judge the pools and the configs.
                refuse_problems(
                    run.plan(Item(c.layer, c.wanted.body) for c in plan.changes if c.unvalidated and c.wanted)
                )
                write_labels(run, plan.labels)
            if stage in _GATES and plan.stages & set(STAGES[index + 1 :]):
                self._wait(plan.release, _GATES[stage])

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
            is_new = not release.images.items() <= run.record.proven.items()
            return Plan(other_work=is_new and run.record.installed == release.version)

        def write(_plan: Plan) -> None:
            run.record.proven |= release.images
            run.save_record()

        if run.options.wait:
            run.reconcile(plan, write)

    def _make_atespaces(self, release: Release) -> None:
        run, wanted = self._run, set(self._request.settings.atespaces)
        if not wanted or not run.options.wait:
            return
        missing: list[str] = []

        def plan() -> Plan:
            try:
                with run.api.session(release) as substrate:
                    missing[:] = sorted(wanted - substrate.atespaces())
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
            raise Failure(
                f"Substrate is in the middle of {record.move}, so nothing was changed. "
                f"Run {record.move.playbook} to finish it."
            )
        current = record.current
        if current and (current.version, current.commit) != (version, pin.commit):
            same_name = " It needs a substrate_version of its own." if current.version == version else ""
            raise Failure(
                f"Substrate is installed at version {current.version} (commit {current.commit}), and the variables "
                f"ask for {version} (commit {pin.commit}). Nothing was changed. Use substrate_upgrade.yml.{same_name}"
            )
        daemons = [] if current else self._run.cluster.find("apps/v1", "DaemonSet", NAMESPACE, labels=VERSION_LABEL)
        if others := sorted({labels_of(daemon)[VERSION_LABEL] for daemon in daemons} - {version}):
            raise Failure(
                f"Someone else has installed Substrate here, at version {some(others)}, and the variables ask for "
                f"{version}. Nothing was changed. Take it over with site.yml at its own version and agentinfra_adopt, "
                "and then use substrate_upgrade.yml."
            )


def _refuse_stranded(nodes: list[Object], version: str) -> None:
    refuse(
        f"Nodes carry the label {VERSION_LABEL} of another install, and would get no atelet. Remove it from them:",
        (f"node {name_of(node)} has {version_of(node)}" for node in nodes if version_of(node) not in ("", version)),
    )
