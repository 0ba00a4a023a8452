"""One listing of all workers and actors, and the nodes of which it knows every actor that can still be there.

A paused actor has no worker, and Substrate cannot list actors by node, so only a whole listing finds it. One that was
taken while a node was closed stays complete for that node: no actor can arrive, and the rest can be asked for by name.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

from ..._kube.objects import Object
from ..._upstream.substrate_records import Actor, Worker
from .planner import NodeState


class Roll:
    def __init__(self, workers: list[Worker], actors: list[Actor], nodes: Iterable[NodeState]) -> None:
        """They must have been read in the order nodes, workers, actors."""
        # Upstream names a worker by its pod's UID, and does not promise to.
        self.names_are_uids = bool(workers) and all(worker.name == worker.pod_uid for worker in workers)
        self._workers_on: dict[str, set[str]] = defaultdict(set)
        for worker in workers:
            self._workers_on[worker.node].add(worker.name)
        listed = Counter((actor.worker_namespace, actor.worker_pod) for actor in actors)
        # A worker counts an actor before the actor's own record names that worker.
        self._sealed = {w.name for w in workers if w.state == "DRAINING" and w.actors <= listed[w.namespace, w.pod]}
        self._closed = {node.name for node in nodes if self._is_closed(node)}

    def covers(self, node: NodeState) -> bool:
        """Whether following the listed actors is as good as a new listing."""
        unlisted = any(not blocker.actor for blocker in node.in_the_way)
        return node.name in self._closed and self._is_closed(node) and not unlisted

    def workers_on(self, node: str, pods: Iterable[Object]) -> list[str]:
        return sorted(self._workers_on[node] | {pod["metadata"]["uid"] for pod in pods})

    def _is_closed(self, node: NodeState) -> bool:
        gets_no_old_worker = node.fenced or node.version == node.wanted
        return gets_no_old_worker and all(
            pod.worker in self._sealed if pod.worker else pod.terminating for pod in node.stale
        )
