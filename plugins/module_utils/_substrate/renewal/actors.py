"""The API server and atelet drain for only half a minute, and an upload that is cut off loses the actor's state."""

from __future__ import annotations

from ..._core.errors import Failure, some
from ..._upstream.schema import UnknownShape
from ..live.workloads import has_ended, node_of
from ..names import POOL_LABEL
from ..steps.run import Run

# The stages whose pods carry an actor from one state to the next.
CARRIERS = ("api", "atelet")
_IN_FLIGHT = ("SUSPENDING", "PAUSING", "RESUMING", "REVERTING")


def awaited_actors(run: Run) -> str:
    """What a restart of a carrier must wait for, or ""."""
    if not any(node_of(pod) and not has_ended(pod) for pod in run.cluster.find("v1", "Pod", labels=POOL_LABEL)):
        return ""
    try:
        with run.substrate() as substrate:
            actors = substrate.actors("state")
    except UnknownShape as shape:  # Waiting would not mend it, and the roots would expire.
        run.task.warn(f"The key renewal restarts pods without waiting for actors that are suspending. {shape}")
        return ""
    except Failure as failure:
        return f"the API to say whether an actor is suspending ({failure})"
    moving = [f"{actor.name} ({actor.state})" for actor in actors if actor.state in _IN_FLIGHT]
    advice = "if one is stuck, have the application finish or delete it"
    return f"the actors {some(moving)} to settle ({advice})" if moving else ""
