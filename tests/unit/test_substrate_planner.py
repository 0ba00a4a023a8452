import random
from dataclasses import replace

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._readiness.verdict import Verdict
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.guards.busy_pools import Blocker
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.move.planner import (
    NodeState,
    State,
    WorkerPod,
    plan,
)

from tests.harness.substrate.model import Model, Node, Pod

READY = Verdict("ready", "")
OLD_POD = WorkerPod("w/old", "pool", is_target=False, worker="1")
NEW_POD = WorkerPod("w/new", "pool", is_target=True, worker="2")
MOVED = NodeState("a", "new", "new", pods=(NEW_POD,), atelet=READY)
BUSY = NodeState("b", "old", "new", pods=(OLD_POD,), blockers=(Blocker("x/y", "RUNNING", "b", "w/old"),))


def first(*nodes):
    step = plan(State("upgrade", frozenset(), frozenset({"controller"}), nodes, frozenset({"pool"})))[0]
    return step.action, step.subject, step.text


def test_killed_at_each_step_a_rerun_finishes_and_so_does_a_rollback_that_is_itself_killed():
    upgrade, seen = Model(), set()
    for step in upgrade.steps():
        seen.add(step.action)
        upgrade.restarted("upgrade").finish()
        rollback = upgrade.restarted("rollback")
        for back in rollback.steps():
            seen.add(back.action)
            rollback.restarted("rollback").finish()
            rollback.restarted("upgrade").finish()
    assert len(seen) == 14  # All but "stop" and "discard".


def test_the_printed_plan_is_what_a_run_does():
    model = Model()
    printed = [(step.action, step.subject) for step in plan(model.state()) if step.action != "wait"]
    model.finish()
    assert printed == [*(step for step in model.log if step[0] != "wait"), ("finish", "")]


@pytest.mark.parametrize("seed", range(40))
def test_nodes_join_and_vanish_while_actors_and_workers_arrive(seed):
    chance, model = random.Random(seed), Model(nodes=4)

    def meanwhile():
        if len(model.log) > 60:
            return
        name = chance.choice(sorted(model.nodes))
        node, event = model.nodes[name], chance.random()
        if event < 0.04 and model.stages["api"] == "old":
            label = chance.choice(("", "old"))
            model.nodes[f"joined{len(model.log)}"] = Node(label, label, [])
        elif event < 0.08 and len(model.nodes) > 1:
            del model.nodes[name]
        elif event < 0.2 and not node.fenced and node.label in model.present["pools"]:
            node.pods.append(Pod(node.label, registered=False))
        for pod in node.pods:
            pod.awake += pod.registered and not pod.draining

    model.finish(meanwhile)
    model.restarted("rollback").finish()


def test_no_node_is_drained_while_another_that_must_move_is_down():
    assert first(BUSY, replace(BUSY, name="c", up=False))[:2] == ("wait", "c")


def test_the_next_node_waits_for_a_free_worker():
    assert first(MOVED, BUSY)[:2] == ("fence", "b")
    assert "no new worker is free" in first(replace(MOVED, pods=(replace(NEW_POD, full=True),)), BUSY)[2]


def test_a_node_is_not_done_until_a_new_worker_serves():
    arriving = replace(MOVED, moving=("pool",))
    assert first(arriving, BUSY)[:2] == ("settle", "a")
    assert "a new worker of pool must start" in first(replace(arriving, pods=()), BUSY)[2]
    assert "w/new on node a must become ready" in first(replace(arriving, pods=(replace(NEW_POD, worker=""),)))[2]


def test_a_failed_atelet_stops_at_once_behind_the_fence():
    broken = replace(MOVED, fenced=True, pods=(), atelet=Verdict("failed", "it crashes"))
    assert first(broken, BUSY) == ("stop", "a", "it crashes")


def test_a_pod_that_never_started_is_discarded_before_the_label_changes():
    pending = replace(OLD_POD, worker="", ready=False)
    assert first(replace(BUSY, fenced=True, moving=(), pods=(pending,), blockers=()))[0] == "discard"


def test_a_node_that_is_no_longer_eligible_loses_its_label():
    assert "remove its label" in first(NodeState("a", "old", "", fenced=True, moving=()))[2]
    assert first(NodeState("a", "", ""))[0] == "verify"
