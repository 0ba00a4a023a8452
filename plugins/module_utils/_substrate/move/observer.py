"""Gathers the state from which a move's next step follows."""

from __future__ import annotations

from dataclasses import replace

from ..._kube.apply.plan import Change
from ..._kube.objects import Object, Ref, dig
from ..names import STAGES
from ..render.manifests import Item
from ..render.pools import given_name
from ..steps.pools import deployment_of
from ..steps.run import Run
from ..stored.record import Move
from .groups import groups
from .node_reader import NodeReader
from .planner import MoveStep, NodeState, State, awaited_pools, next_step, serving_pools

# What these do, or whom they name, depends on knowing every actor of the node.
_NEED_EVERY_ACTOR = ("await_actors", "relabel", "replace")


class Observer:
    """Objects are compared once, since only this run writes them.

    The whole cluster is read between groups of nodes. Within a group, a step reads only the node that it is about.
    """

    def __init__(self, run: Run, move: Move) -> None:
        self._run, self._move = run, move
        self.source, self.target = run.releases[move.source], run.releases[move.target]
        self.changes: list[Change] = run.plan(item for stage in STAGES for item in self.items(stage))
        self.outdated = {change.layer for change in self.changes if change.writes}
        self.verified: set[str] = set()
        # What only the source has, and must stay for now.
        self.spared: set[Ref] = set()
        self._reader = NodeReader(run, self.source, self.target, is_rollback=move.kind == "rollback")
        # The nodes that have their turn, as they were last seen, and the one that the last step was about.
        self.group: dict[str, NodeState] = {}
        self._in_hand = ""
        self._others: list[NodeState] = []
        self._serving_elsewhere: frozenset[str] = frozenset()
        self._others_left = 0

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

    def next_step(self, *, with_nodes: bool = True) -> MoveStep:
        state = self.state(with_nodes=False)
        if not with_nodes:
            return next_step(state)
        return self._step_in_group(state) or self._step_from_survey(state)

    def state(self, *, with_nodes: bool = True) -> State:
        pools = self._run.cluster.get_many(map(Ref.of, self.target.of_kind("WorkerPool"))).values()
        return State(
            kind=self._move.kind,
            outdated=frozenset(self.outdated),
            verified=frozenset(self.verified),
            nodes=self.survey() if with_nodes else (),
            pools=frozenset(given_name(pool) for pool in pools if pool and pool["spec"]["replicas"]),
            source_held=all(dig(body, "spec", "paused") for body in self.deployments(self.source.refs)),
            target_held=any(dig(body, "spec", "paused") for body in self.deployments(self.target.refs)),
            source_remains=bool(self.only_in_source()),
        )

    def survey(self) -> tuple[NodeState, ...]:
        return self._reader.everything()

    def progress(self) -> tuple[int, int]:
        """How many nodes have yet to finish, and of how many."""
        left = self._others_left + sum(node.unfinished for node in self.group.values())
        return left, len(self._others) + len(self.group)

    def _step_from_survey(self, state: State) -> MoveStep:
        nodes = self.survey()
        step = next_step(replace(state, nodes=nodes))
        self.group = {node.name: node for node in next(groups(nodes), [])}
        self._others = [node for node in nodes if node.name not in self.group and (node.wanted or node.unfinished)]
        self._others_left = sum(node.unfinished for node in self._others)
        self._serving_elsewhere = serving_pools(self._others)
        # Until a group has begun, it waits for a node that is down or for room, and those are seen only in a survey.
        has_begun = step.action != "wait" or all(node.moving is not None for node in self.group.values())
        self._in_hand = step.subject if has_begun and self._is_for_group(step) else ""
        return step

    def _step_in_group(self, state: State) -> MoveStep | None:
        """The step's node has always been read since the last step. None if only a survey can tell."""
        fresh: set[str] = set()
        has_listed = False
        while self._in_hand:
            if self._in_hand not in fresh:
                fresh.add(self._in_hand)
                self._update({self._in_hand: self._reader.follow(self.group[self._in_hand])})
            seen = replace(state, nodes=tuple(self.group.values()), serving_elsewhere=self._serving_elsewhere)
            step = next_step(seen)
            self._in_hand = step.subject if self._is_for_group(step) else ""
            if self._in_hand not in fresh:
                continue
            node = self.group[self._in_hand]
            if step.action in _NEED_EVERY_ACTOR and not has_listed and not self._reader.knows_every_actor(node):
                self._update(self._reader.with_listing(list(self.group)))
                fresh, has_listed = {*fresh, *self.group}, True
            elif step.action == "wait" and not (node.fenced or node.stale) and awaited_pools(seen, node):
                break  # That worker can start on any node.
            else:
                return step
        return None

    def _is_for_group(self, step: MoveStep) -> bool:
        """A node can be named like a stage."""
        return step.subject in self.group and step.action not in ("apply", "verify")

    def _update(self, nodes: dict[str, NodeState | None]) -> None:
        self.group = {name: node for name, node in {**self.group, **nodes}.items() if node}

    def deployments(self, refs: set[Ref]) -> list[Object]:
        found = self._run.cluster.get_many(deployment_of(ref) for ref in refs if ref.kind == "WorkerPool")
        return [body for body in found.values() if body]

    def only_in_source(self) -> set[Ref]:
        return (self.source.refs - self.target.refs - self.spared) & self._run.record.inventory.entries.keys()
