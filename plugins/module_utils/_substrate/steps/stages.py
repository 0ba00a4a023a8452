"""Writes one stage of a release, and never at the cost of an actor."""

from __future__ import annotations

import time

from ..._core.errors import some
from ..._kube.apply.plan import Change, refuse_problems
from ..._kube.apply.reconciler import despite_races
from ..._kube.client.cluster import concurrently
from ..._kube.evidence import judge
from ..._kube.objects import Object, Ref, dig, labels_of, skeleton
from ..guards.busy_pools import disturbs, emptied, refuse_if_occupied, replace_drained
from ..live.nodes import name_of
from ..live.workloads import containers
from ..names import API_VERSION, CONFIG_DIGEST
from ..render.manifests import Item
from .run import Run

_CONTROLLER_SECONDS = 10


def write_stage(run: Run, items: list[Item]) -> None:
    def attempt() -> None:
        changes = run.plan(items)
        refuse_problems(changes)
        pools = [change.ref for change in changes if disturbs(change)]
        if not pools or not run.options.wait:
            guard_pools(run, changes)
            run.write(changes)
            return
        generations = {pool: dig(run.cluster.get(deployment_of(pool)), "metadata", "generation") for pool in pools}
        with emptied(run, pools, _deed(pools)) as drained:
            run.write(changes)
            for pool in pools if drained else ():
                _await_rollout(run, pool, generations[pool])
        replace_drained(run, drained)

    despite_races(attempt)


def remove_objects(run: Run, changes: list[Change]) -> None:
    pools = [change.ref for change in changes if disturbs(change)]
    with emptied(run, pools, _deed(pools)):
        run.remove(changes)


def guard_pools(run: Run, changes: list[Change]) -> None:
    pools = [change.ref for change in changes if disturbs(change)]
    refuse_if_occupied(run, pools, _deed(pools))


def guard_controller(run: Run, changes: list[Change]) -> None:
    """It passes some of its settings on to the workers, so new ones can roll every pool."""
    for change in changes:
        if (
            change.layer == "controller"
            and change.live
            and _settings(change.live) != _settings(change.after or change.live)
        ):
            pools = list(map(Ref.of, run.cluster.find(API_VERSION, "WorkerPool", brief=True)))
            refuse_if_occupied(run, pools, f"Changing the settings of {change.ref}, which can roll every pool,")


def _settings(body: Object) -> list[object]:
    keys = ("command", "args", "env", "envFrom")
    digest = dig(body, "spec", "template", "metadata", "annotations", CONFIG_DIGEST)
    return [digest, *(container.get(key) for container in containers(body) for key in keys)]


def deployment_of(pool: Ref) -> Ref:
    return Ref("apps/v1", "Deployment", pool.name, pool.namespace)


def relabel(node: Object, labels: dict[str, str | None]) -> Change:
    """A change of a node's labels, as a diff shows it. None removes one."""
    ref = Ref("v1", "Node", name_of(node))
    before = {key: value for key, value in labels_of(node).items() if key in labels}
    after = {key: value for key, value in labels.items() if value}
    return Change(
        ref, "updated", "nodes", skeleton(ref, labels=before, uid=node["metadata"]["uid"]), skeleton(ref, labels=after)
    )


def write_labels(run: Run, changes: list[Change], annotations: dict[str, str | None] | None = None) -> None:
    def write(change: Change) -> None:
        labels = {**dict.fromkeys(labels_of(change.live)), **labels_of(change.after)}
        if change.live:
            run.writer.patch(change.live, {"metadata": {"labels": labels, "annotations": annotations or {}}})

    concurrently(write, changes)
    run.reconciler.report.add(changes)
    if changes:
        run.wrote_at = run.cluster.client.now()


def _deed(pools: list[Ref]) -> str:
    return f"Editing, shrinking or removing {some(pools)}"


def _await_rollout(run: Run, pool: Ref, generation: int | None) -> None:
    """Until then, a deleted pod would come back in its old form. Some edits never reach the Deployment."""
    ref, patience = deployment_of(pool), time.monotonic() + _CONTROLLER_SECONDS

    def settled() -> bool:
        live = run.cluster.get(ref)
        reached = dig(live, "metadata", "generation") != generation or time.monotonic() > patience
        verdict = judge(run.cluster, ref, live, since=run.wrote_at)[0]
        # Not necessarily ready: in an upgrade, some pods are Pending on purpose.
        counts = {verdict.evidence.get(name) for name in ("wanted", "replicas", "updatedReplicas")}
        return reached and (verdict.state != "pending" or (len(counts) == 1 and None not in counts))

    run.writer.wait_for(f"the workers of {pool} to be replaced", settled, run.timeout)
