"""A few of the schedules that `make faults` runs."""

import itertools

import pytest

from tools.faults import Schedule, run_schedule


@pytest.mark.parametrize(
    ("ending", "installed", "outcome"),
    [("kill", True, "killed"), ("outage", False, "failed clearly"), ("stall", False, "converged")],
)
def test_schedule(cluster, tmp_path, ending, installed, outcome):
    seed = next(n for n in itertools.count() if (Schedule(n).ending, Schedule(n).installed) == (ending, installed))
    assert run_schedule(cluster, tmp_path, seed) == outcome
