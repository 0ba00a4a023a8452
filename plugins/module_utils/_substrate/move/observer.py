"""Gathers the state from which a move's next step follows."""

from __future__ import annotations

from ..._kube.apply.plan import Change
from ..._kube.objects import Object, Ref, dig
from ..names import POOL_LABEL, STAGES
from ..render.manifests import Item
from ..render.pools import given_name
from ..steps.pools import deployment_of
from ..steps.run import Run
from ..stored.record import Move
from .node_states import node_states
from .planner import NodeState, State


class Observer:
    """Objects are compared once, since only this run writes them. Nodes and actors are read afresh each time."""

    def __init__(self, run: Run, move: Move) -> None:
        self._run, self._move = run, move
        self.source, self.target = run.releases[move.source], run.releases[move.target]
        self.changes: list[Change] = run.plan(item for stage in STAGES for item in self.items(stage))
        self.outdated = {change.layer for change in self.changes if change.writes}
        self.verified: set[str] = set()
        # What only the source has, and must stay for now.
        self.spared: set[Ref] = set()

    def items(self, stage: str) -> list[Item]:
        items = [item for item in self.target.items if item.stage == stage]
        return [Item(stage, self._sized(item.body)) for item in items] if stage == "pools" else items

    def _sized(self, pool: Object) -> Object:
        """A pool with no `replicas` is applied with its live count."""
        spec, cluster = dict(pool["spec"]), self._run.cluster
        if cluster.get(Ref.of(pool)):
            if self._move.kind == "rollback":  # Going back must not also resize a pool that is serving.
                spec.pop("replicas", None)
        elif "replicas" not in spec:
            originals = [
                Ref.of(old) for old in self.source.of_kind("WorkerPool") if given_name(old) == given_name(pool)
            ]
            spec["replicas"] = next((live["spec"]["replicas"] for live in map(cluster.get, originals) if live), 1)
        return {**pool, "spec": spec}

    def state(self, *, with_nodes: bool = True) -> State:
        pools = self._run.cluster.get_many(map(Ref.of, self.target.of_kind("WorkerPool"))).values()
        return State(
            kind=self._move.kind,
            outdated=frozenset(self.outdated),
            verified=frozenset(self.verified),
            nodes=self.nodes() if with_nodes else (),
            pools=frozenset(given_name(pool) for pool in pools if pool and pool["spec"]["replicas"]),
            source_held=all(dig(body, "spec", "paused") for body in self.deployments(self.source.refs)),
            target_held=any(dig(body, "spec", "paused") for body in self.deployments(self.target.refs)),
            source_remains=bool(self.only_in_source()),
        )

    def nodes(self) -> tuple[NodeState, ...]:
        run = self._run
        nodes, pods = run.cluster.find("v1", "Node"), run.cluster.find("v1", "Pod", labels=POOL_LABEL)
        with run.api.session(self.source, self.target) as substrate:
            workers, actors = substrate.workers(), substrate.actors()
        atelet = run.inspector(self.target).atelet_pods()
        return node_states(self.source, self.target, nodes, pods, atelet, workers, actors)

    def deployments(self, refs: set[Ref]) -> list[Object]:
        found = self._run.cluster.get_many(deployment_of(ref) for ref in refs if ref.kind == "WorkerPool")
        return [body for body in found.values() if body]

    def only_in_source(self) -> set[Ref]:
        return (self.source.refs - self.target.refs - self.spared) & self._run.record.inventory.entries.keys()
