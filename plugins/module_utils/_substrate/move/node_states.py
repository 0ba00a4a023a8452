"""Reads the nodes, their worker pods and their actors into the planner's terms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from ..._kube.objects import Object, annotations_of, is_terminating, labels_of
from ..._readiness.nodes import is_up
from ..._readiness.pods import is_ready
from ..._readiness.verdict import Observed
from ..._upstream.substrate_records import Actor, Worker
from ..guards.busy_pools import Blocker, awake_on, paused_on
from ..live.nodes import name_of, version_of, wanted_at
from ..live.workloads import has_ended, node_of
from ..names import FENCE_LABEL, MOVING, POOL_LABEL
from ..readiness.evaluators.atelet import pod_on_node_verdict
from ..render.pools import given_name
from ..stored.release import Release
from .planner import NodeState, WorkerPod


def node_states(
    source: Release,
    target: Release,
    nodes: list[Object],
    pods: list[Object],
    atelet: Observed,
    workers: list[Worker],
    actors: list[Actor],
) -> tuple[NodeState, ...]:
    chosen = wanted_at(target.version, nodes, target.node_selector, target.atelet)
    new = _pools(target)
    given = {**_pools(source), **new}
    registered = {worker.pod_uid: worker for worker in workers}
    pods_on: dict[str, list[WorkerPod]] = defaultdict(list)
    for pod in pods:
        pool = f"{pod['metadata']['namespace']}/{labels_of(pod)[POOL_LABEL]}"
        if not has_ended(pod):
            worker = registered.get(pod["metadata"]["uid"])
            pods_on[node_of(pod)].append(_worker_pod(pod, given.get(pool, pool), pool in new, worker))
    atelets_on: dict[str, list[Object]] = defaultdict(list)
    for pod in atelet.pods:
        atelets_on[node_of(pod)].append(pod)
    blockers_on = _blockers(workers, actors)

    def state(node: Object) -> NodeState:
        name, moving = name_of(node), annotations_of(node).get(MOVING)
        found = NodeState(
            name=name,
            version=version_of(node),
            wanted=target.version if name in chosen else "",
            up=is_up(node),
            fenced=FENCE_LABEL in labels_of(node),
            moving=None if moving is None else tuple(moving.split()),
            pods=tuple(pods_on[name]),
            blockers=tuple(blockers_on[name]),
        )
        if found.version != found.wanted or not found.unfinished:
            return found
        return replace(found, atelet=pod_on_node_verdict(name, replace(atelet, pods=atelets_on[name]), target.version))

    return tuple(map(state, nodes))


def _blockers(workers: list[Worker], actors: list[Actor]) -> Mapping[str, list[Blocker]]:
    found: dict[str, list[Blocker]] = defaultdict(list)
    for blocker in awake_on(workers, actors):
        found[blocker.node].append(blocker)
    for actor in actors:
        for node in actor.snapshot_nodes:
            found[node] += paused_on(node, [actor])
    return found


def _pools(release: Release) -> Mapping[str, str]:
    return {
        f"{pool['metadata']['namespace']}/{name_of(pool)}": given_name(pool) for pool in release.of_kind("WorkerPool")
    }


def _worker_pod(pod: Object, pool: str, is_target: bool, worker: Worker | None) -> WorkerPod:
    return WorkerPod(
        name=f"{pod['metadata']['namespace']}/{name_of(pod)}",
        pool=pool,
        is_target=is_target,
        ready=is_ready(pod),
        terminating=is_terminating(pod),
        worker=worker.name if worker else "",
        draining=bool(worker and worker.state == "DRAINING"),
        full=bool(worker and not worker.has_room),
        reported=bool(worker and worker.has_reported),
    )
