"""The `jr2_status_info` module: how an Instance is, from the cluster alone."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from .._core.errors import Failure, some
from .._core.results import Component
from .._core.task import Task
from .._kube import recorded_objects
from .._kube.apply.last_change import LastChange
from .._kube.client.cluster import Cluster
from .._kube.objects import Object, Ref, labels_of
from .._kube.run_options import RunOptions
from .._kube.waiting import Waiter
from .._readiness.expiry import with_days_left
from .._readiness.upkeep import out_of_service
from .._readiness.workloads import matches_no_node
from .guards.version_and_size import newer_version
from .inputs.variables import read_identity, read_instance
from .keys.held_pki import RENEWAL_MARGIN
from .live import health
from .live.before_publish import BeforePublish
from .live.observation import OPERATOR, TORN_DOWN, Observation, local_ref, observe
from .live.orchestrator import Orchestrator, runs_by_version, summary
from .live.restore_note import unfinished_restore
from .live.sandboxes import sandbox_names
from .steps import rollout
from .upstream import release

_COMPONENTS = {
    release.OPERATOR: "operator",
    release.ORCHESTRATOR: "orchestrator",
    release.REPO_CACHE: "repo_cache",
    release.HARNESS: "instance_harness",
    release.EFFECTOR: "effector",
}
# The states that a node which is down brings about.
_UNSETTLED = ("pending", "unknown")


def status(task: Task) -> None:
    variables = read_identity(task)
    options, instance = RunOptions.read(variables), read_instance(variables)
    has_operator = variables["jr2_operator_manage"].flag(True)
    min_days = variables["agentinfra_min_days"].integer()
    variables.finish()
    with options.connect(task) as cluster:
        seen = observe(cluster, instance, [*health.claims_of(instance), *([OPERATOR] if has_operator else [])])
        if problem := seen.namespace_problem():
            raise Failure(problem)
        if newer := newer_version(seen):
            task.warn(f"The Instance runs jr2 {newer}, and this collection knows only {release.VERSION}.")
        components = list(_workloads(task, cluster, seen, has_operator))
        components += [_assembly(task, cluster, seen, components), *_certificates(task, seen, min_days)]
        if restoring := unfinished_restore(seen.inventory):
            components.insert(0, Component("restore", str(seen.inventory.ref), "skewed", restoring))
        for each in components:
            task.note(f"jr2 {each}")
        components += _objects(task, seen, components)
        _report_facts(task, seen)
        unready = [_line(each) for each in components if not each.in_order]
        headline = f"The jr2 Instance {instance.name} is {'not ready:' if unready else 'ready.'}"
        message = "\n- ".join([headline, *unready])
        task.result.update(
            instance=instance.name,
            components=[each.as_result() for each in components],
            ready=not unready,
            msg=cluster.with_outage(message) if any(each.state in _UNSETTLED for each in components) else message,
        )


def _workloads(task: Task, cluster: Cluster, seen: Observation, has_operator: bool) -> Iterator[Component]:
    refs = [OPERATOR] if has_operator else []
    refs.append(local_ref(seen.instance, "Deployment", release.ORCHESTRATOR))
    refs += [ref for ref in health.needed(seen) if ref.is_a(*release.WORKLOAD_KINDS) and ref not in refs]
    waiter = Waiter(task, cluster)
    waiter.look(refs, {ref: seen.objects.get(ref) for ref in refs})
    for ref in sorted(refs, key=lambda ref: list(_COMPONENTS).index(ref.name)):
        yield _workload(waiter, ref, seen.objects.get(ref))


def _workload(waiter: Waiter, ref: Ref, body: Object | None) -> Component:
    name, verdict = _COMPONENTS[ref.name], waiter.verdicts[ref]
    if fault := out_of_service(body):
        return Component(name, str(ref), fault.state, fault.reason, verdict.evidence)
    if body and matches_no_node(body):
        return Component(
            name, str(ref), "ready", "no node can take a Sandbox at present, so it has no pod", verdict.evidence
        )
    if body and verdict.state == "ready" and (wrong := next(rollout.wrong_images(waiter.cluster, body), "")):
        return Component(name, str(ref), "skewed", wrong, verdict.evidence)
    return Component(name, str(ref), verdict.state, waiter.reason(ref), verdict.evidence)


def _assembly(task: Task, cluster: Cluster, seen: Observation, workloads: list[Component]) -> Component:
    task.result.update(assembly=None, live_runs=None)
    if not any(each.name == "orchestrator" and each.state == "ready" for each in workloads):
        return Component("assembly", "Assembly", "unknown", "the Orchestrator is not ready to be asked")
    try:
        state = Orchestrator(cluster, seen.instance.namespace).state()
    except Failure as failure:
        return Component("assembly", "Assembly", "unknown", str(failure))
    task.result["live_runs"] = runs_by_version(state).total()
    if not (current := state["current"]):
        return Component("assembly", "Assembly", "absent", "none is published, so there are no Workflows")
    found = task.result["assembly"] = {key: summary(current, "")[key] for key in ("hash", "workflows")}
    if moved := BeforePublish.read(seen, found["hash"]).objects:
        reason = (
            f"{found['hash']} is current, but these were changed for one that was not published: {some(moved)}. "
            "Run site.yml from a folder or a pack"
        )
        return Component("assembly", "Assembly", "skewed", reason, found)
    return Component(
        "assembly", "Assembly", "ready", f"{found['hash']}, with the Workflows: {', '.join(found['workflows'])}", found
    )


def _certificates(task: Task, seen: Observation, min_days: int | None) -> Iterator[Component]:
    if not health.holds_secrets(seen):
        return
    for name, secret, remedy in (
        ("held_ca", release.HELD_CA_SECRET, "Rotate it with jr2_held_ca_rotation"),
        ("held_leaves", release.HELD_TLS_SECRET, f"A converge renews them in their last {RENEWAL_MARGIN.days} days"),
    ):
        found = health.certificate_verdict(seen, secret)
        verdict = with_days_left(found, seen.now, min_days)
        if verdict.evidence.get("days_left", RENEWAL_MARGIN.days) < RENEWAL_MARGIN.days:
            task.warn(f"jr2 {name}: {found.reason}. {remedy}.")
        reason = verdict.reason if verdict.state == found.state else f"{verdict.reason}. {remedy}"
        yield Component(name, str(local_ref(seen.instance, "Secret", secret)), verdict.state, reason, verdict.evidence)


def _objects(task: Task, seen: Observation, judged: list[Component]) -> list[Component]:
    """One for each object that is out of order, unless another component already says so."""
    live = {ref: seen.objects.get(ref) for ref in health.needed(seen)}
    faults = recorded_objects.faults(live, partial(health.damage, seen))
    said = {each.subject for each in judged if not each.in_order}
    if live:
        task.note(f"jr2 {recorded_objects.tally(len(live), len(faults))}")
    return [
        Component(recorded_objects.COMPONENT, str(ref), verdict.state, verdict.reason, verdict.evidence)
        for ref, verdict in faults.items()
        if str(ref) not in said
    ]


def _report_facts(task: Task, seen: Observation) -> None:
    version = labels_of(seen.named("Deployment", release.ORCHESTRATOR)).get(release.VERSION_LABEL)
    runs, sandboxes = task.result["live_runs"], sandbox_names(seen)
    change = LastChange.read(seen.inventory.live, map(seen.objects.get, seen.inventory.entries))
    task.result.update(version=version, sandboxes=sandboxes, last_change=change.as_result())
    gone = "none; it was torn down, and site.yml resumes it" if TORN_DOWN in seen.inventory.notes else "unknown"
    task.note(f"jr2 version: {version or gone}")
    task.note(f"jr2 live runs: {'unknown' if runs is None else runs}, with {len(sandboxes)} Sandboxes")
    if seen.inventory.live or version:
        task.note(f"jr2 last change: {change}")


def _line(component: Component) -> str:
    if component.name == recorded_objects.COMPONENT:
        return f"{component.subject} is {component.state}: {component.reason}"
    named = component.subject in component.reason or component.subject == "Assembly"
    return f"{component.name} is {component.state}: {component.reason}{'' if named else f' ({component.subject})'}"
