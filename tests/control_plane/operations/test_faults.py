"""A few of the schedules that `make faults` runs. Each is chosen so that its trouble is sure to strike."""

import contextlib
import functools

import pytest

from tests.harness.cluster import ControlPlane
from tools.faults.catalog import VERBS
from tools.faults.schedule import Schedule, Trouble
from tools.faults.trial import run_schedule
from tools.faults.world import world_of

# In the order of a lane, since registration's doubles stand where Substrate would.
SAMPLE = [
    ("apply first converge", Trouble.RACE, 2, {}, "done and done"),
    ("apply change and prune", Trouble.KILL, 4, {"by_playbook": True, "noise": 0.05}, "killed"),
    ("apply absent", Trouble.HEIR, 3, {}, "killed and done"),
    ("jr2 rotation", Trouble.OVERTAKE, 0, {}, "done and done"),
    ("jr2 teardown", Trouble.DETOUR, 6, {}, "killed and done"),
    ("registration change", Trouble.KILL, 3, {}, "killed; struck at POST /ax.v1alpha1."),
    ("registration teardown", Trouble.OVERTAKE, 2, {"rival_differs": True}, "done and done"),
    ("substrate key renewal", Trouble.KILL, 2, {}, "killed"),
]


@pytest.fixture(scope="module")
def stage():
    """A cluster of its own, since the verbs remove and install what all tests share. One site is up at a time."""
    with ControlPlane() as cluster, world_of(cluster) as world, contextlib.ExitStack() as cleanup:

        @functools.lru_cache(1)
        def site(kind):
            cleanup.close()
            return kind(world, cleanup)

        yield world, site


@pytest.mark.parametrize("seed", range(len(SAMPLE)), ids=[name for name, *_ in SAMPLE])
def test_schedule(stage, seed):
    (world, site), (name, trouble, writes, more, ending) = stage, SAMPLE[seed]
    verb = next(verb for verb in VERBS if verb.name == name)
    story = run_schedule(world, site(verb.site), Schedule(seed, verb, trouble, writes, 0 if writes else 20, **more))
    assert story.startswith(ending) and "struck at" in story, story
