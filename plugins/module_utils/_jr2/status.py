"""The `jr2_status_info` module: how an Instance is, from the cluster alone."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime

from .._core.errors import Failure, some
from .._core.results import Component
from .._core.task import Task
from .._kube.client.cluster import Cluster
from .._kube.objects import Object, Ref
from .._kube.run_options import RunOptions
from .._kube.waiting import Waiter
from .._pki.certificates import expiry
from .._readiness.workloads import matches_no_node
from .guards.version_and_size import newer_version
from .inputs.variables import read_identity, read_instance
from .keys.held_pki import RENEWAL_MARGIN
from .live.before_publish import BeforePublish
from .live.belongings import belongings
from .live.observation import OPERATOR, Observation, local_ref, observe
from .live.orchestrator import Orchestrator, summary
from .steps import rollout
from .upstream import release

_COMPONENTS = {
    release.OPERATOR: "operator",
    release.ORCHESTRATOR: "orchestrator",
    release.REPO_CACHE: "repo_cache",
    release.HARNESS: "instance_harness",
    release.EFFECTOR: "effector",
}


def status(task: Task) -> None:
    variables = read_identity(task)
    options, instance = RunOptions.read(variables), read_instance(variables)
    has_operator = variables["jr2_operator_manage"].flag(True)
    variables.finish()
    with options.connect(task) as cluster:
        seen = observe(cluster, instance, [OPERATOR] if has_operator else [])
        if problem := seen.namespace_problem():
            raise Failure(problem)
        if newer := newer_version(seen):
            task.warn(f"The Instance runs jr2 {newer}, and this collection knows only {release.VERSION}.")
        components = list(_workloads(task, cluster, seen, has_operator))
        components += [_assembly(task, cluster, seen, components), *_certificates(task, seen)]
    for each in components:
        task.note(f"jr2 {each}")
    unready = [f"{each.name} is {each.state}: {each.reason}" for each in components if not each.in_order]
    headline = f"The jr2 Instance {instance.name} is {'not ready:' if unready else 'ready.'}"
    task.result.update(
        instance=instance.name,
        components=[each.as_result() for each in components],
        ready=not unready,
        msg="\n- ".join([headline, *unready]),
    )


def _workloads(task: Task, cluster: Cluster, seen: Observation, has_operator: bool) -> Iterator[Component]:
    refs = [OPERATOR] if has_operator else []
    refs.append(local_ref(seen.instance, "Deployment", release.ORCHESTRATOR))
    refs += [ref for ref in belongings(seen) if ref.is_a(*release.WORKLOAD_KINDS) and ref not in refs]
    waiter = Waiter(task, cluster)
    waiter.look(refs, {ref: seen.objects.get(ref) for ref in refs})
    for ref in sorted(refs, key=lambda ref: list(_COMPONENTS).index(ref.name)):
        yield _workload(waiter, ref, seen.objects.get(ref))


def _workload(waiter: Waiter, ref: Ref, body: Object | None) -> Component:
    name, verdict = _COMPONENTS[ref.name], waiter.verdicts[ref]
    if body and matches_no_node(body):
        return Component(
            name, str(ref), "ready", "no node can take a Sandbox at present, so it has no pod", verdict.evidence
        )
    if body and verdict.state == "ready" and (wrong := next(rollout.wrong_images(waiter.cluster, body), "")):
        return Component(name, str(ref), "skewed", wrong, verdict.evidence)
    return Component(name, str(ref), verdict.state, waiter.reason(ref), verdict.evidence)


def _assembly(task: Task, cluster: Cluster, seen: Observation, workloads: list[Component]) -> Component:
    task.result["assembly"] = None
    if not any(each.name == "orchestrator" and each.state == "ready" for each in workloads):
        return Component("assembly", "Assembly", "unknown", "the Orchestrator is not ready to be asked")
    try:
        current = Orchestrator(cluster, seen.instance.namespace).state()["current"]
    except Failure as failure:
        return Component("assembly", "Assembly", "unknown", str(failure))
    if not current:
        return Component("assembly", "Assembly", "absent", "none is published, so there are no Workflows")
    found = task.result["assembly"] = {key: summary(current, "")[key] for key in ("hash", "workflows")}
    if moved := BeforePublish.read(seen, found["hash"]).objects:
        reason = f"{found['hash']} is current, but these were changed for one that was not published: {some(moved)}"
        return Component("assembly", "Assembly", "skewed", reason, found)
    return Component(
        "assembly", "Assembly", "ready", f"{found['hash']}, with the Workflows: {', '.join(found['workflows'])}", found
    )


def _certificates(task: Task, seen: Observation) -> Iterator[Component]:
    leaves = local_ref(seen.instance, "Secret", release.HELD_TLS_SECRET)
    if leaves not in belongings(seen):  # Nothing is held, so an old CA does not matter.
        return
    now = datetime.fromtimestamp(seen.now, UTC)
    for name, secret, remedy in (
        ("held_ca", release.HELD_CA_SECRET, "Rotate it with jr2_held_ca_rotation"),
        ("held_leaves", release.HELD_TLS_SECRET, "The next converge renews them"),
    ):
        subject = str(local_ref(seen.instance, "Secret", secret))
        ends = [expiry(pem) for key, pem in seen.secret(secret).items() if key.endswith(".crt")]
        if not ends or None in ends:
            yield Component(
                name, subject, "failed" if ends else "absent", f"the Secret {secret} has no readable certificate"
            )
            continue
        end = min(filter(None, ends))
        days = (end - now).days
        reason = f"{days} days left, until {end:%Y-%m-%d}" if end > now else f"expired on {end:%Y-%m-%d}"
        if end - now < RENEWAL_MARGIN:
            task.warn(f"jr2 {name}: {reason}. {remedy}.")
        yield Component(
            name, subject, "ready" if end > now else "failed", reason, {"days_left": days, "expires": end.isoformat()}
        )
