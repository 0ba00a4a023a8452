"""A model of a few nodes for the planner to move. It asserts whatever would crash an actor on a real one."""

import copy
import itertools
from dataclasses import dataclass, field

from ansible_collections.agentinfra.kube.plugins.module_utils._readiness.verdict import Verdict
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.guards.busy_pools import Blocker
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.move.planner import (
    NodeState,
    State,
    WorkerPod,
    plan,
)

STAGES = ("definitions", "settings", "controller", "api", "signer", "router", "egress")
_serial = itertools.count()


@dataclass
class Pod:
    version: str
    name: str = field(default_factory=lambda: f"workers/{next(_serial)}")
    registered: bool = True
    draining: bool = False
    awake: int = 0


@dataclass
class Node:
    label: str
    atelet: str
    pods: list
    paused: int = 0
    fenced: bool = False
    moving: tuple | None = None
    up: bool = True


class Model:
    def __init__(self, nodes=3):
        self.nodes = {f"n{n}": Node("old", "old", [Pod("old", awake=n)], paused=n % 2) for n in range(nodes)}
        self.stages = dict.fromkeys(STAGES, "old")
        # The versions that have a DaemonSet, and pools.
        self.present = {"atelet": {"old"}, "pools": {"old"}}
        self.held, self.kind, self.verified, self.log = False, "upgrade", set(), []

    @property
    def target(self):
        return "new" if self.kind == "upgrade" else "old"

    def restarted(self, kind):
        """As a new run finds it, with no memory."""
        other = copy.deepcopy(self)
        other.kind, other.verified, other.log = kind, set(), []
        return other

    def state(self):
        outdated = {stage for stage, version in self.stages.items() if version != self.target}
        outdated |= {stage for stage, versions in self.present.items() if self.target not in versions}
        return State(
            *(self.kind, frozenset(outdated), frozenset(self.verified)),
            nodes=tuple(map(self._node_state, self.nodes)),
            pools=frozenset({"pool"}),
            source_held=self.held and self.kind == "upgrade",
            target_held=self.held and self.kind == "rollback",
            source_remains=self.kind == "rollback" and any("new" in versions for versions in self.present.values()),
        )

    def steps(self, meanwhile=lambda: None):
        """Takes each step after yielding it."""
        for _ in range(500):
            step = plan(self.state())[0]
            yield step
            if step.action == "finish":
                return
            self.log.append((step.action, step.subject))
            getattr(self, f"_{step.action}")(self.nodes.get(step.subject, step.subject))
            meanwhile()
        raise AssertionError(f"it never ends: {self.log[-5:]}")

    def finish(self, meanwhile=lambda: None):
        list(self.steps(meanwhile))
        assert set(self.stages.values()) == {self.target}
        assert "all" in self.verified
        for node in self.nodes.values():
            assert (node.label, node.atelet, node.fenced, node.moving) == (self.target, self.target, False, None)
            assert all(pod.version == self.target and not pod.draining for pod in node.pods)
        if self.kind == "rollback":
            assert not self.held
            assert self.present == {"atelet": {"old"}, "pools": {"old"}}

    def tick(self):
        """Kubernetes catches up."""
        for node in self.nodes.values():
            node.atelet = node.label if node.label in self.present["atelet"] else ""
            for pod in node.pods:
                pod.registered = True
            if not node.fenced and node.label in self.present["pools"] and not node.pods:
                node.pods.append(Pod(node.label, registered=False))

    def _node_state(self, name):
        node = self.nodes[name]
        pods = (
            WorkerPod(
                pod.name, "pool", pod.version == self.target, worker=pod.name * pod.registered, draining=pod.draining
            )
            for pod in node.pods
        )
        blockers = [Blocker("a/awake", "RUNNING", name, pod.name) for pod in node.pods if pod.awake]
        blockers += [Blocker("a/paused", "PAUSED", name)] * node.paused
        atelet = Verdict("ready" if node.atelet == self.target else "pending", "")
        return NodeState(
            name, node.label, self.target, node.up, node.fenced, node.moving, (*pods,), (*blockers,), atelet
        )

    def _hold(self, _):
        self.held = True

    def _release(self, _):
        assert self.stages["controller"] == "old" and "controller" in self.verified, "the pools would roll"
        self.held = False

    def _apply(self, stage):
        if stage == "controller":
            assert self.held, "the pools would roll"
            assert self.stages["definitions"] == self.target
        if stage == "api" and self.kind == "upgrade":
            assert all(node.label == "new" for node in self.nodes.values())
        if stage in self.present:
            self.present[stage].add(self.target)
        else:
            self.stages[stage] = self.target
        self.verified -= {stage, "all"}

    def _verify(self, stage):
        self.tick()
        self.verified.add(stage)

    def _remove(self, _):
        assert all(pod.version == "old" for node in self.nodes.values() for pod in node.pods)
        self.present = {stage: {"old"} for stage in self.present}

    def _wait(self, _):
        self.tick()

    def _fence(self, node):
        assert not any(other.fenced for other in self.nodes.values()), "two nodes are out at once"
        assert self.kind == "upgrade" or self.stages["api"] == "old"
        node.fenced, node.moving = True, node.moving or (("pool",) if node.pods else ())

    def _drain(self, node):
        for pod in node.pods:
            pod.draining |= pod.registered and (node.label != self.target or pod.version != self.target)

    def _await_actors(self, node):
        """The application suspends them."""
        node.paused = 0
        for pod in node.pods:
            pod.awake = 0 if pod.draining else pod.awake

    def _relabel(self, node):
        assert node.fenced and not node.paused and self.target in self.present["atelet"]
        assert all(pod.draining and not pod.awake for pod in node.pods), "an actor would lose its atelet"
        node.label, node.atelet = self.target, ""

    def _unfence(self, node):
        assert node.atelet == node.label
        node.fenced = False

    def _replace(self, node):
        assert node.label == self.target, "the pods would come back"
        node.pods = [pod for pod in node.pods if pod.awake or not pod.draining]

    def _settle(self, node):
        node.moving = None
