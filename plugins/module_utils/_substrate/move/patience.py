"""Which failures a move waits out. It restarts the API server itself, and can restart its database."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from ..._core.errors import Failure, Unavailable, some
from ..._core.poll import poll
from ..._kube.client.http import ApiError, Conflict
from ..._readiness.nodes import is_up
from ..live.nodes import name_of
from ..steps.run import Run

Answer = TypeVar("Answer")

# The server gives INTERNAL or UNKNOWN while its database is away.
_PASSING_CODES = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "INTERNAL", "UNKNOWN", "ABORTED", "CANCELLED")


def may_pass(failure: Failure) -> bool:
    """Whatever is not named here is permanent: a missing RPC or field, another proto, a denial, a bad argument."""
    from ..._upstream.channel import NotInstalled, RpcError, Unreachable

    if isinstance(failure, RpcError):
        return failure.code in _PASSING_CODES
    if isinstance(failure, ApiError):
        return failure.status >= 500 or isinstance(failure, Conflict)
    return isinstance(failure, (Unavailable, Unreachable)) and not isinstance(failure, NotInstalled)


def patiently(run: Run, attempt: Callable[[], Answer]) -> Answer:
    answers: list[Answer] = []
    troubles: list[Failure] = []

    def pending() -> str:
        try:
            answers.append(attempt())
        except Failure as failure:
            if not may_pass(failure):
                raise
            troubles.append(failure)
            return f"Waiting for the API: {failure}"
        return ""

    if poll(pending, run.timeout, run.task.progress, run.writer.check, longest_pause=1):
        # The API server or its database may be on such a node.
        down = [name_of(node) for node in run.cluster.find("v1", "Node") if not is_up(node)]
        raise Failure(f"{troubles[-1]} Also, node {some(down)} is NotReady." if down else str(troubles[-1]))
    return answers[0]
