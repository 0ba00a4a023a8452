"""The `substrate_status_info` module: every component's verdict, against what the cluster has on record."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from .._core.errors import some
from .._core.inputs import Input
from .._core.task import Task
from .._kube import recorded_objects
from .._kube.apply.last_change import LastChange
from .._kube.objects import Object, Ref, annotations_of
from .._kube.run_options import RunOptions
from .._readiness.expiry import with_days_left
from .._readiness.verdict import Verdict
from .guards.restoring import unfinished_restore
from .live.api import require_grpc
from .live.health import damage, needed
from .live.nodes import name_of, version_of
from .live.workloads import images
from .names import COMPONENTS, INVENTORY, MOVING, VERSION_LABEL
from .readiness.inspector import Finding, Inspector
from .steps.run import Run, open_run
from .stored.record import Move
from .stored.release import Release


def status(task: Task) -> None:
    variables = Input(task.params["variables"])
    options, verify_assets = RunOptions.read(variables), variables["substrate_verify_assets"].flag()
    commit, version = variables["substrate_commit"].text().lower(), variables["substrate_version"].text()
    min_days = variables["agentinfra_min_days"].integer()
    variables.finish()
    require_grpc()
    asked = task.params["components"] or (*COMPONENTS, recorded_objects.COMPONENT)
    components = [name for name in asked if name in COMPONENTS]
    with open_run(task, options) as run:
        findings, release = [_release(run, commit, version)], run.record.current
        inspector = release and run.inspector(release, runs_pods=not run.record.move, verify_assets=verify_assets)
        skipped = inspector.skipped(components) if inspector else []
        stages = needed(run.record) if recorded_objects.COMPONENT in asked else {}
        live: dict[Ref, Object | None] = {}
        try:
            if inspector and task.params["wait"] and not task.check_mode:
                inspector.since = run.cluster.client.now()
                inspector.wait(components, run.timeout, task.require_playbook)
                _look(run, inspector, skipped)
            elif inspector:
                _look(run, inspector, components)
            live = recorded_objects.read_allowed(task, run.cluster, stages)
        finally:
            now = run.cluster.client.now()
            judged = inspector.all_findings() if inspector else []
            findings += [replace(each, verdict=with_days_left(each.verdict, now, min_days)) for each in judged]
            # A skipped component is still judged and shown, and does not count. Nor do its objects.
            counted = [(each, each.component not in skipped) for each in findings]
            faults = recorded_objects.faults(live, damage)
            counted += _objects(run, faults, stages, said={each.subject for each in findings if not each.ready})
            findings = [each for each, _wanted in counted]
            unready = [each for each, wanted in counted if wanted and not each.ready]
            entries = [{**each.as_result(), "wanted": wanted} for each, wanted in counted]
            task.result.update(components=entries, ready=not unready)
        for finding in findings:
            task.note(f"substrate {finding}")
        if live:
            task.note(f"substrate {recorded_objects.tally(len(live), len(faults))}")
        inventory = run.record.inventory
        change = LastChange.read(inventory.live, map(live.get, inventory.entries))
        task.result["last_change"] = change.as_result()
        if inventory.live:
            task.note(f"substrate last change: {change}")
        if release:
            task.result.update(version=release.version, node_label=f"{VERSION_LABEL}={release.version}")
        explanation = inspector.explain(unready) if inspector else "\n".join(map(str, unready))
        task.result["msg"] = (
            run.cluster.with_outage(f"Substrate is not ready:\n{explanation}") if unready else "Substrate is ready."
        )


def _objects(
    run: Run, faults: dict[Ref, Verdict], stages: dict[Ref, str], said: set[str]
) -> Iterator[tuple[Finding, bool]]:
    """Each with whether it counts. `said` are the subjects that another component already reports."""
    for ref, verdict in faults.items():
        if str(ref) not in said:
            counts = f"substrate_{stages[ref]}" not in run.options.skip_checks
            yield Finding(recorded_objects.COMPONENT, str(ref), verdict), counts


def _look(run: Run, inspector: Inspector, components: Collection[str]) -> None:
    """In the middle of a move, a workload is judged as the version that it has."""
    move, installed = run.record.move, inspector.release
    versions = {move.source, move.target} - {installed.version} if move else set()
    others = [run.record.releases[version] for version in versions]
    moved = [
        name for other in others for name in components if _runs(run, other, "api" if name == "migration" else name)
    ]
    inspector.judge([name for name in components if name not in moved])
    for other in others:
        run.api.close()
        replace(inspector, release=other).judge(moved)  # It shares the findings.


def _runs(run: Run, release: Release, stage: str) -> bool:
    workloads = release.workloads(stage) if stage != "atelet" else []
    return bool(workloads) and all(images(run.cluster.get(Ref.of(body)) or body) == images(body) for body in workloads)


def _release(run: Run, commit: str, version: str) -> Finding:
    record, release = run.record, run.record.current
    if restoring := unfinished_restore(record):
        verdict = Verdict("skewed", restoring)
    elif release is None:
        verdict = Verdict("absent", "it was torn down" if record.torn_down else f"there is no record in {INVENTORY}")
    elif record.move:
        verdict = _move_verdict(run, record.move)
    elif commit not in ("", release.commit) or version not in ("", release.version):
        asked = version or commit
        verdict = Verdict("skewed", f"{release.version} (commit {release.commit}) is installed, and not {asked}")
    else:
        kept = f"; {record.previous} is kept for a rollback" if record.previous else ""
        evidence = {"commit": release.commit, "tree": release.tree, "images": release.images}
        verdict = Verdict("ready", f"{release.version} (commit {release.commit}) is on record{kept}", evidence)
    return Finding("release", "Substrate", verdict)


def _move_verdict(run: Run, move: Move) -> Verdict:
    nodes = [node for node in run.cluster.find("v1", "Node", brief=True) if version_of(node)]
    evidence = {"nodes": {name_of(node): version_of(node) for node in nodes}}
    if moving := [name_of(node) for node in nodes if MOVING in annotations_of(node)]:
        return Verdict("draining", f"{move} is at node {some(moving)}; {move.playbook} goes on with it", evidence)
    left = [name_of(node) for node in nodes if version_of(node) != move.target]
    where = f"node {some(left)} has yet to move" if left else "every node has moved"
    return Verdict("skewed", f"{move} is unfinished, and {where}; {move.playbook} goes on with it", evidence)
