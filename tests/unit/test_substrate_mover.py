"""The real Mover and Observer on a model. Time passes only when a wait pauses."""

import random
from types import SimpleNamespace

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core import poll
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure, Unavailable
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply.plan import Change
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.http import ApiError, Forbidden
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.objects import Ref
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.guards.busy_pools import Blocker, advice_on
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.move import mover
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.move.observer import Observer
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.channel import RpcError, Unreachable
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.client import ProtoMismatch
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.schema import UnknownShape

from tests.harness.operations import failure, succeeded
from tests.harness.substrate.fleet import ROLLBACK, Fleet

PERMANENT = [
    Failure("The source's proto has no RPC."),
    UnknownShape("It has no such field."),
    ProtoMismatch("It was built from another proto."),
    Forbidden("GET /", 403, "no", [], []),
    *(RpcError(f"Unavailable: {code}", code) for code in ("UNIMPLEMENTED", "PERMISSION_DENIED", "INVALID_ARGUMENT")),
]
PASSING = [
    Unreachable("no pod is ready"),
    Unavailable("no answer"),
    ApiError("GET /", 503, "later", [], []),
    *(RpcError("denied", code) for code in ("UNAVAILABLE", "INTERNAL")),
]


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """`meanwhile` is what happens during each pause."""
    clock = SimpleNamespace(now=0, meanwhile=lambda: None)

    def sleep(_seconds):
        clock.now += 1
        clock.meanwhile()

    monkeypatch.setattr(poll, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep))
    return clock


def raising(error, times=10**9):
    turns = iter(range(times))

    def hook():
        for _ in turns:
            raise error

    return hook


def busy_fleet(size, **options):
    """Besides those that are there, an actor wakes and pauses on every node in the last moment before its drain."""
    fleet = Fleet(size, **options)
    for node in fleet.nodes:
        fleet.set_actor(f"app/running-{node}", "RUNNING", node)
        fleet.set_actor(f"app/asleep-{node}", "SUSPENDED")

    def pause_unseen(name):
        node = fleet.node_of_worker.get(name)
        if node and fleet.workers[node].state == "ACTIVE":
            fleet.set_actor(f"app/asleep-{node}", "PAUSED", node)

    fleet.before_drain = pause_unseen
    return fleet


def test_ten_times_the_nodes_read_at_most_twelve_times_the_records():
    """With drain tasks, which is the dearer way."""
    small, large = busy_fleet(100), busy_fleet(1000)
    for fleet in (small, large):
        size = len(fleet.nodes)
        assert succeeded(fleet.move(hand_over=True))["records"]["counts"]["actors"]["retained"] == 2 * size
        assert (fleet.versions(), fleet.states()) == ({"v2": size}, {"SUSPENDED": 2 * size})
        assert len(fleet.handed) == 2 * size
        assert fleet.most_drained == size // 100
    for server in ("kubernetes", "substrate"):
        assert large.read[server] <= 12 * small.read[server]


def test_a_wait_for_actors_lists_nothing_however_long_it_lasts(clock):
    def listings(patience):
        fleet = busy_fleet(5)
        clock.meanwhile = lambda: clock.now % patience or fleet.suspend_on_drained_nodes()
        succeeded(fleet.move())
        assert fleet.states() == {"SUSPENDED": 10}
        return fleet.calls["actors"], fleet.calls["workers"]

    assert listings(1) == listings(50)
    # One before and one after each node's drain, and a few at the start and the end.
    assert max(listings(1)) <= 2 * 5 + 6


@pytest.mark.parametrize("seed", range(12))
def test_no_actor_is_crashed_whatever_the_actors_do_between_two_requests(seed, clock):
    chance = random.Random(seed)
    fleet = busy_fleet(6, **({"worker_name": str.upper} if seed % 4 == 0 else {}))

    def stir():
        for actor in chance.sample(sorted(fleet.actors.values(), key=lambda actor: actor.name), 4):
            active = [node for node, worker in sorted(fleet.workers.items()) if worker.state == "ACTIVE"]
            if actor.state == "RUNNING":
                fleet.set_actor(str(actor.name), "PAUSED", actor.node)
            elif fitting := [node for node in active if actor.snapshot_nodes in ((), (node,))]:
                assert actor.state != "CRASHED"
                fleet.set_actor(str(actor.name), "RUNNING", chance.choice(fitting))

    fleet.before = dict.fromkeys(("workers", "actors", "worker", "drain_worker"), stir)
    if seed % 4 == 1:
        fleet.before["worker"] = raising(RpcError("not served", "UNIMPLEMENTED"))
    # One at a time, or a wait for one actor would hide that another was never seen.
    clock.meanwhile = lambda: fleet.suspend_on_drained_nodes(lambda found: chance.sample(found, min(1, len(found))))
    fleet.new_capacity = 99
    assert succeeded(fleet.move())["records"]["crashed"] == []
    assert fleet.versions() == {"v2": 6}
    assert succeeded(fleet.move(ROLLBACK))["records"]["crashed"] == []
    assert fleet.versions() == {"v1": 6}


def test_an_actor_that_pauses_on_an_empty_node_just_before_its_drain_is_handed_over():
    fleet = busy_fleet(3)
    for node in fleet.nodes:
        fleet.set_actor(f"app/running-{node}", "SUSPENDED")
    succeeded(fleet.move(hand_over=True))
    assert fleet.handed == [f"app/asleep-{node}" for node in fleet.nodes]


def test_an_actor_that_only_its_worker_counted_is_found_once_it_has_paused(clock):
    fleet = Fleet(1)
    fleet.timeout = 9
    fleet.set_worker("n0000", actors=1)
    clock.meanwhile = lambda: fleet.set_actor("app/late", "PAUSED", "n0000")
    assert "- app/late (PAUSED on node n0000)" in failure(fleet.move())
    assert fleet.states() == {"PAUSED": 1}


def test_a_group_takes_one_node_of_a_small_pool_and_a_rollback_undoes_a_group_that_stopped(clock):
    fleet = busy_fleet(201, pool_of=lambda number: "gpu" if number < 4 else "general")
    fleet.timeout = 5
    clock.meanwhile = lambda: fleet.drained == {"n0000"} and fleet.suspend_on_drained_nodes()
    assert "still in the way on node n0001" in failure(fleet.move())
    assert fleet.drained == {"n0001", "n0004", "n0005"}
    succeeded(fleet.move(ROLLBACK, hand_over=True))
    assert (fleet.versions(), fleet.drained, fleet.states()["CRASHED"]) == ({"v1": 201}, set(), 0)


def test_no_further_node_is_drained_until_the_new_worker_has_reported_its_capacity():
    fleet = Fleet(2)
    fleet.new_capacity, fleet.timeout = 0, 5
    assert "on node n0000 must become ready, register and report a capacity" in failure(fleet.move())
    assert ("drain", "n0001") not in fleet.writes
    fleet.new_capacity = 1
    fleet.set_worker("n0000", capacity=1)
    succeeded(fleet.move())


def test_a_worker_that_has_reported_no_capacity_is_no_room():
    fleet = Fleet(2)
    fleet.timeout = 5
    fleet.set_actor("app/busy", "RUNNING", "n0001")
    fleet.new_capacity = 0
    fleet.patch_node("n0000", {"labels": {"ate.dev/substrate-version": "v2"}, "annotations": {}})
    fleet.delete_pod("n0000")
    assert "no new worker is free to take over from node n0001" in failure(fleet.move())
    assert fleet.drained == set()


def test_a_golden_actor_is_waited_for_and_never_handed_over(clock):
    fleet = Fleet(2)
    fleet.timeout = 5
    fleet.set_actor("app/busy", "RUNNING", "n0000")
    for node in fleet.nodes:
        fleet.set_actor(f"ate-golden/{node}", "RUNNING", node)
    assert "golden snapshot of ate-golden/n0000, so do not suspend that" in failure(fleet.move(hand_over=True))
    clock.meanwhile = fleet.suspend_on_drained_nodes
    succeeded(fleet.move(hand_over=True))
    assert (fleet.handed, fleet.states()) == (["app/busy"], {"SUSPENDED": 3})


def test_a_refusal_asks_the_application_only_for_its_own_actors():
    own, golden = Blocker("app/a", "RUNNING", "n"), Blocker("ate-golden/uid", "RUNNING", "n")
    assert advice_on([own]) == "Have the application suspend them, and run again."
    assert "application" not in advice_on([golden])
    assert "Have the application suspend the others" in advice_on([own, golden])


@pytest.mark.parametrize("check_mode", [True, False])
def test_a_pool_with_no_requests_is_warned_of_before_any_write(check_mode):
    (warning,) = succeeded(Fleet(2, resources={}).move(check_mode=check_mode))["warnings"]
    assert "workers/general have no resource requests" in warning
    for fleet in (Fleet(2), Fleet(2, resources={"limits": {"cpu": "1"}}), Fleet(1, resources={})):
        assert "warnings" not in succeeded(fleet.move(check_mode=check_mode))


@pytest.mark.parametrize("error", PERMANENT, ids=str)
@pytest.mark.parametrize("method", ["tags", "workers", "actors", "drain_worker"])
def test_a_permanent_error_is_found_by_the_plan_and_a_rollback_gets_out(method, error, clock):
    fleet = Fleet(2)
    fleet.before[method] = raising(error)
    for check_mode in (True, False):
        assert f"cannot go ahead, so nothing was changed. {error}" in failure(fleet.move(check_mode=check_mode))
    assert (fleet.writes, fleet.calls[method]) == ([], 2)
    # As if an earlier release had saved the move, and an unlabelled node had joined since.
    fleet.nodes["n0001"]["metadata"]["labels"]["ate.dev/substrate-version"] = ""
    if method in ("workers", "actors"):
        assert "the upgrade reached none of them" in str(succeeded(fleet.move(ROLLBACK))["warnings"])
    fleet.nodes["n0001"]["metadata"]["labels"]["ate.dev/substrate-version"] = "v1"
    succeeded(fleet.move(ROLLBACK))
    assert clock.now == 0


def test_a_permanent_error_midway_is_not_retried_and_no_rollback_moves_a_node_blindly(clock):
    fleet = Fleet(2)
    fleet.before_drain = lambda name: name in fleet.node_of_worker and fleet.before.update(actors=raising(PERMANENT[1]))
    assert "substrate_rollback.yml goes back" in failure(fleet.move())
    assert "Mend that, and run substrate_rollback.yml again" in failure(fleet.move(ROLLBACK))
    assert clock.now == 0


@pytest.mark.parametrize("error", PASSING, ids=repr)
def test_an_error_that_may_pass_is_waited_out(error):
    fleet = Fleet(2)
    fleet.before = {method: raising(error, times=3) for method in ("tags", "workers", "worker", "drain_worker")}
    succeeded(fleet.move())
    assert fleet.versions() == {"v2": 2}


def test_a_missing_right_is_named_before_any_write():
    fleet = Fleet(2)
    fleet.denied = {"deployments"}
    assert "- deployments (apps) in workers: get, patch" in failure(fleet.move(check_mode=True))


def test_a_rollback_with_nothing_left_to_undo_ends_although_a_component_is_not_ready():
    fleet = Fleet(2)
    succeeded(fleet.move())
    fleet.unready = Failure("the router is down")
    assert "the router is down" in failure(fleet.move(ROLLBACK))
    fleet.unready = None
    fleet.before_drain = lambda name: name in fleet.node_of_worker and setattr(fleet, "unready", Failure("down again"))
    assert "nothing left to undo, it ends the rollback even if" in failure(fleet.move(ROLLBACK))
    assert fleet.versions() == {"v1": 2}
    assert "Mend this with site.yml: down again" in succeeded(fleet.move(ROLLBACK))["warnings"][0]


def test_a_config_that_must_stay_is_nothing_to_undo(monkeypatch):
    fleet, config = Fleet(2), Ref("ate.dev/v1alpha1", "SandboxConfig", "newer")
    succeeded(fleet.move())
    succeeded(fleet.move(ROLLBACK))
    monkeypatch.setattr(Observer, "only_in_source", lambda observer: {config} - observer.spared)
    monkeypatch.setattr(mover, "plan_removals", lambda *_: [Change(config, "kept", reason="in use", postponed=True)])
    fleet.unready = Failure("the router is down")
    ended = succeeded(fleet.move(ROLLBACK))
    assert "nothing left to undo" in str(ended["warnings"])
    assert ended["kept"] == [{"what": "SandboxConfig newer", "reason": "in use"}]


def test_a_taint_releases_a_node_on_its_way_and_none_that_has_settled():
    fleet = Fleet(2)
    succeeded(fleet.move())
    for node in fleet.nodes.values():
        node["spec"] = {"taints": [{"key": "repair", "effect": "NoSchedule"}]}
    fleet.nodes["n0001"]["metadata"]["annotations"] = {"agentinfra.kube/moving": ""}
    steps = succeeded(fleet.move(check_mode=True))["plan"]
    assert [step["subject"] for step in steps if step["action"] == "relabel"] == ["n0001"]
