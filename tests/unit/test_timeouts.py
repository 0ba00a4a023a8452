"""Only a `TimedOut` gains the nodes that are down, so a step that adds its own advice must pass one on."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure, TimedOut
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.move import mover
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.steps import pools


@pytest.mark.parametrize("kind", [TimedOut, Failure])
def test_a_move_that_stops_says_whether_it_ran_out_of_time(kind, monkeypatch):
    monkeypatch.setattr(mover, "census", MagicMock())
    moving = MagicMock(_take_steps=MagicMock(side_effect=kind("No worker started.")))
    with pytest.raises(Failure, match=r"has stopped\. No worker started") as raised:
        mover.Mover.go(moving)
    assert raised.type is kind


def test_a_pool_that_does_not_roll_in_time_has_timed_out(monkeypatch):
    monkeypatch.setattr(pools, "emptied", MagicMock())
    with pytest.raises(TimedOut, match="stay drained"), pools.rolling(MagicMock(), [], "an edit"):
        raise TimedOut("Gave up.")
