"""Reads nodes with their worker pods, workers and actors: all of them, or one at the cost of one."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..._core.errors import Failure
from ..._kube.client.cluster import concurrently
from ..._kube.objects import Object, Ref, annotations_of
from ..._readiness.pods import is_ready
from ..._readiness.verdict import Observed
from ..._upstream.substrate_records import Actor, Name, Worker
from ..live.nodes import name_of, version_of
from ..live.workloads import has_ended, node_of, selector
from ..names import MOVING, POOL_LABEL
from ..steps.run import Run
from ..stored.release import Release
from .node_states import node_states
from .patience import may_pass
from .planner import NodeState
from .roll import Roll


class _Objects(NamedTuple):
    nodes: list[Object]
    pods: list[Object]
    atelet: Observed


class NodeReader:
    def __init__(self, run: Run, source: Release, target: Release, *, is_rollback: bool) -> None:
        self._run, self._source, self._target, self._is_rollback = run, source, target, is_rollback
        self._states: Callable[..., tuple[NodeState, ...]] = partial(node_states, source, target)
        self._roll = Roll([], [], ())
        self._can_ask_by_name = True

    def everything(self) -> tuple[NodeState, ...]:
        nodes = self._run.cluster.find("v1", "Node")
        try:
            objects = self._objects(nodes, [""])
            # Once every node is done, a broken API must not hold up the steps that replace it.
            if self._any_unfinished(objects):
                return self._listed(objects)
            return self._states(*objects, [], [])
        except Failure as failure:
            if not self._is_rollback or may_pass(failure) or any(map(self._was_reached, nodes)):
                raise
            self._run.task.warn(f"The nodes are left as they are, since the upgrade reached none of them. {failure}")
            return ()

    def with_listing(self, names: list[str]) -> dict[str, NodeState | None]:
        """None for a node that has gone."""
        return {**dict.fromkeys(names), **{node.name: node for node in self._listed(self._objects_of(names))}}

    def follow(self, node: NodeState) -> NodeState | None:
        """It names only the actors that `node` names. Others show as their workers' counts."""
        if self._can_ask_by_name and self._roll.names_are_uids:
            objects = self._objects_of([node.name])
            try:
                return next(iter(self._states(*objects, *self._by_name(node, objects.pods))), None)
            except Failure as failure:
                if may_pass(failure):
                    raise
                self._can_ask_by_name = False
        return self.with_listing([node.name])[node.name]

    def knows_every_actor(self, node: NodeState) -> bool:
        return self._roll.covers(node)

    def _listed(self, objects: _Objects) -> tuple[NodeState, ...]:
        with self._run.api.session(self._source, self._target) as substrate:
            workers, actors = substrate.workers(), substrate.actors()
        states = self._states(*objects, workers, actors)
        self._roll = Roll(workers, actors, states)
        return states

    def _by_name(self, node: NodeState, pods: list[Object]) -> tuple[list[Worker], list[Actor]]:
        names = [Name(*blocker.actor.split("/")) for blocker in node.blockers if blocker.actor]
        with self._run.api.session(self._source, self._target) as substrate:
            # In this order, an actor that leaves meanwhile is not taken for an unlisted one.
            actors = concurrently(substrate.actor, names)
            workers = concurrently(substrate.worker, self._roll.workers_on(node.name, pods))
        return [worker for worker in workers if worker], [actor for actor in actors if actor]

    def _objects_of(self, names: list[str]) -> _Objects:
        nodes = self._run.cluster.get_many(Ref("v1", "Node", name) for name in names).values()
        return self._objects([node for node in nodes if node], [f"spec.nodeName={name}" for name in names])

    def _objects(self, nodes: list[Object], places: list[str]) -> _Objects:
        """`places` are field selectors for the pods."""
        cluster, workload = self._run.cluster, self._target.atelet
        namespace = workload["metadata"]["namespace"]

        def find(namespace: str, labels: str) -> list[Object]:
            lists = (cluster.find("v1", "Pod", namespace, labels=labels, fields=place) for place in places)
            return [pod for pods in lists for pod in pods]

        pods = find("", POOL_LABEL)
        atelets = [pod for pod in find(namespace, selector(workload)) if not has_ended(pod)]
        moving = {name_of(node) for node in nodes if MOVING in annotations_of(node)}
        events: list[Object] = []
        for pod in atelets:
            if node_of(pod) in moving and not is_ready(pod):
                about = f"type=Warning,involvedObject.name={name_of(pod)}"
                events += cluster.find_if_allowed("v1", "Event", namespace, fields=about) or []
        atelet = Observed(workload, cluster.client.now(), self._run.wrote_at, pods=atelets, events=events)
        return _Objects(nodes, pods, atelet)

    def _any_unfinished(self, objects: _Objects) -> bool:
        if any(version_of(node) not in ("", self._target.version) for node in objects.nodes):
            return True
        return any(node.unfinished for node in self._states(*objects, [], []))

    def _was_reached(self, node: Object) -> bool:
        return version_of(node) == self._source.version or MOVING in annotations_of(node)
