"""The steps of an upgrade or a rollback, as a pure function of what is observed. The first is the next to take."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from ..._core.errors import some
from ..._readiness.verdict import Verdict
from ..guards.busy_pools import Blocker
from .groups import groups

InstallAction = Literal["hold", "apply", "verify", "remove", "release", "finish", "stop", "wait"]
NodeAction = Literal["fence", "drain", "discard", "await_actors", "relabel", "unfence", "replace", "settle"]
_NO_ATELET = Verdict("pending", "it has no atelet pod yet")
_AFTER_THE_API = ("signer", "sandbox", "database", "router", "egress", "others")


@dataclass(frozen=True)
class MoveStep:
    action: InstallAction | NodeAction
    # A stage, or a node.
    subject: str
    text: str


@dataclass(frozen=True)
class WorkerPod:
    # NAMESPACE/NAME.
    name: str
    # The pool's name in the variables, which its copy shares.
    pool: str
    is_target: bool
    ready: bool = True
    terminating: bool = False
    # Its name in the API, or "" until it has registered.
    worker: str = ""
    draining: bool = False
    full: bool = False
    # Whether it has reported its capacity. Until then it gets no actor.
    reported: bool = True

    @property
    def serves(self) -> bool:
        return self.ready and bool(self.worker) and self.reported and not self.draining


@dataclass(frozen=True)
class NodeState:
    name: str
    version: str
    # The target, or "" for a node that is no longer eligible.
    wanted: str
    up: bool = True
    fenced: bool = False
    # The pools that it hosted when it was fenced. None unless it is on its way.
    moving: tuple[str, ...] | None = None
    pods: tuple[WorkerPod, ...] = ()
    blockers: tuple[Blocker, ...] = ()
    # Judged only once the node has its label, and until it is finished.
    atelet: Verdict = _NO_ATELET

    @property
    def stale(self) -> list[WorkerPod]:
        """The pods that must go. Once the label is right, only those of another version, or already drained."""
        relabelled = self.version == self.wanted
        return [pod for pod in self.pods if not (relabelled and pod.is_target and not pod.draining)]

    @property
    def in_the_way(self) -> list[Blocker]:
        stale = {pod.name for pod in self.stale}
        return [blocker for blocker in self.blockers if self.version != self.wanted or blocker.pod in stale]

    @property
    def unfinished(self) -> bool:
        strays = any(not pod.is_target for pod in self.pods)
        return self.version != self.wanted or self.fenced or self.moving is not None or strays


@dataclass(frozen=True)
class State:
    kind: str
    # The stages whose live objects differ from the target's.
    outdated: frozenset[str]
    # Those seen ready since they were last written. "all" is the whole install.
    verified: frozenset[str]
    nodes: tuple[NodeState, ...]
    # The target's pools that want any worker, by their names in the variables.
    pools: frozenset[str] = frozenset()
    # Whether the source's worker Deployments are all paused, and whether any of the target's is.
    source_held: bool = False
    target_held: bool = False
    # Whether objects remain that only the source has.
    source_remains: bool = False
    # None if `nodes` is the whole cluster. Otherwise it is one group, and these pools have a new worker outside it.
    serving_elsewhere: frozenset[str] | None = None


def plan(state: State) -> list[MoveStep]:
    return list(_steps(state))


def next_step(state: State) -> MoveStep:
    return next(_steps(state))


def serving_pools(nodes: Iterable[NodeState]) -> frozenset[str]:
    return frozenset(pod.pool for pod in _new_workers(nodes) if pod.serves)


def awaited_pools(state: State, node: NodeState) -> frozenset[str]:
    """A pool's pods can all fit on the nodes that moved earlier, so a new worker on any node will do."""
    hosted = state.pools & set(node.moving or ()) if node.wanted else frozenset()
    served = hosted & (serving_pools(state.nodes) | (state.serving_elsewhere or frozenset()))
    return frozenset() if served else hosted


def _steps(state: State) -> Iterator[MoveStep]:
    any_step = state.target_held
    for step in _rollback(state) if state.kind == "rollback" else _upgrade(state):
        any_step = True
        yield step
    if state.target_held:
        yield MoveStep("release", "", "let the pools' Deployments follow the controller again")
    yield from _verify(state, "all", "every component", again=any_step)
    yield MoveStep("finish", "", "compare the records with those from before, and record the version")


def _upgrade(state: State) -> Iterator[MoveStep]:
    if "controller" in state.outdated and not state.source_held:
        yield MoveStep("hold", "", "pause the serving pools' Deployments, so that the new controller cannot roll them")
    yield from _apply(state, "definitions", "settings", "controller")
    yield from _verify(state, "controller", "the controller")
    yield from _apply(state, "atelet", "pools")
    yield from _nodes(state)
    yield from _apply(state, "api")
    yield from _verify(state, "api", "the API server and its migration")
    yield from _apply(state, *_AFTER_THE_API)


def _rollback(state: State) -> Iterator[MoveStep]:
    yield from _apply(state, "settings", "api")
    yield from _verify(state, "api", "the API server and the retained schema")
    yield from _apply(state, "atelet", "pools")
    yield from _nodes(state)
    yield from _apply(state, *_AFTER_THE_API)
    if state.source_remains:
        yield MoveStep("remove", "", "remove the copied pools and the newer atelet")
    yield from _apply(state, "definitions", "controller")
    yield from _verify(state, "controller", "the controller")


def _apply(state: State, *stages: str) -> Iterator[MoveStep]:
    return (MoveStep("apply", stage, f"write the stage {stage}") for stage in stages if stage in state.outdated)


def _verify(state: State, stage: str, what: str, *, again: bool = False) -> Iterator[MoveStep]:
    if again or stage in state.outdated or stage not in state.verified:
        yield MoveStep("verify", stage, f"wait for {what}")


def _nodes(state: State) -> Iterator[MoveStep]:
    """A group is drained together, and its nodes then move one at a time."""
    waiting = [node for node in state.nodes if node.unfinished]
    down = sorted((node for node in waiting if not node.up), key=lambda node: node.name)
    is_whole = state.serving_elsewhere is None
    no_room = is_whole and state.kind == "upgrade" and _no_room(state)
    for group in groups(state.nodes) if is_whole else [waiting]:
        # A node that is down cannot move, and draining another would then leave less to serve.
        starting = any(node.moving is None and node.pods for node in group)
        for node in down if starting else (node for node in group if not node.up):
            text = f"node {node.name} is NotReady. Repair it, or delete the Node if it is gone for good"
            yield MoveStep("wait", node.name, text)
        leaving = [node for node in group if node.version != node.wanted]
        unfenced = [node for node in leaving if not node.fenced]
        if no_room and (busy := next((node.name for node in unfenced if node.blockers), "")):
            yield MoveStep("wait", busy, f"no new worker is free to take over from node {busy}; add replicas")
        for node in unfenced:
            yield MoveStep("fence", node.name, f"fence node {node.name}, so that it gets no new worker")
        for node in leaving:
            yield from _close(node)
        for node in group:
            if node.version != node.wanted:
                yield from _leave(node)
            yield from _arrive(state, node)


def _leave(node: NodeState) -> Iterator[MoveStep]:
    yield from _await_actors(node)
    label = f"label it {node.wanted}" if node.wanted else "remove its label, as it is no longer eligible"
    yield MoveStep("relabel", node.name, f"drain node {node.name} again, and {label}")


def _close(node: NodeState) -> Iterator[MoveStep]:
    staying = [pod for pod in node.stale if not pod.terminating]
    if any(pod.worker and not pod.draining for pod in staying):
        yield MoveStep("drain", node.name, f"drain the workers of node {node.name}")
    # Such a pod cannot be drained, and could take an actor at any moment.
    if any(not pod.worker and not pod.ready for pod in staying):
        yield MoveStep("discard", node.name, f"delete the worker pods on node {node.name} that never started")
    if late := [pod.name for pod in staying if not pod.worker and pod.ready]:
        yield MoveStep("wait", node.name, f"{some(late)} must register as a worker, to be drained")


def _await_actors(node: NodeState) -> Iterator[MoveStep]:
    awaited = {
        "the application to suspend": [blocker for blocker in node.in_the_way if not blocker.is_golden],
        "Substrate to take the golden snapshot of": [blocker for blocker in node.in_the_way if blocker.is_golden],
    }
    if parts := [f"for {deed} {some(blockers)}" for deed, blockers in awaited.items() if blockers]:
        yield MoveStep("await_actors", node.name, f"wait {', and '.join(parts)}")


def _arrive(state: State, node: NodeState) -> Iterator[MoveStep]:
    name, relabelled = node.name, node.version == node.wanted
    if node.wanted and not (relabelled and node.atelet.state == "ready"):
        failed = relabelled and node.atelet.state == "failed"
        text = node.atelet.reason if relabelled else f"wait for atelet {node.wanted} on node {name}"
        yield MoveStep("stop" if failed else "wait", name, text)
    # Only now, or a new worker could take an actor with no atelet to run it.
    if node.fenced or not relabelled:
        yield MoveStep("unfence", name, f"lift the fence from node {name}")
    busy = {blocker.pod for blocker in node.blockers} if relabelled else set()
    if any(not pod.terminating and pod.name not in busy and (pod.draining or not relabelled) for pod in node.stale):
        yield MoveStep("replace", name, f"delete the drained, empty worker pods on node {name}")
    if relabelled:
        yield from _close(node)
        yield from _await_actors(node)
        if trouble := _unproven(state, node):
            yield MoveStep("wait", name, trouble)
    yield MoveStep("settle", name, f"node {name} has {node.wanted or 'no version'}, and its workers are verified")


def _unproven(state: State, node: NodeState) -> str:
    if node.stale:
        return f"{some([pod.name for pod in node.stale])} must leave node {node.name}"
    if starting := [pod.name for pod in node.pods if not pod.serves and not pod.terminating]:
        return f"{some(starting)} on node {node.name} must become ready, register and report a capacity"
    if awaited := awaited_pools(state, node):
        return f"a new worker of {some(sorted(awaited))} must start, in place of those of node {node.name}"
    return ""


def _no_room(state: State) -> bool:
    workers = _new_workers(state.nodes)
    return bool(workers) and not any(pod.serves and not pod.full for pod in workers)


def _new_workers(nodes: Iterable[NodeState]) -> list[WorkerPod]:
    return [pod for node in nodes if node.up for pod in node.pods if pod.is_target]
