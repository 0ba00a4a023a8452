"""The one loop that waits for something until a deadline."""

from __future__ import annotations

import time
from collections.abc import Callable

from .errors import Failure, Unavailable

_QUIET_SECONDS, _REMIND_SECONDS = 5, 20
# After a minute, looking less often spares the server and delays little.
_EAGER_SECONDS = 60


def poll(
    pending: Callable[[], str],
    seconds: float,
    progress: Callable[[str], None] = lambda _line: None,
    check: Callable[[], None] = lambda: None,
    *,
    outlasting: tuple[type[Failure], ...] = (Unavailable,),
    longest_pause: float = 5,
) -> str:
    """`pending` gives a line about what it waits for, or "" when that is over. Returns its last answer.

    `check` is called before each further look, and may raise to end the wait.
    """
    started = time.monotonic()
    remind_at, pause, line, first = _QUIET_SECONDS, 0.1, "", True
    while True:
        trouble = None
        try:
            if not first:
                check()
            if not (line := pending()):
                return ""
        except outlasting as failure:
            trouble = failure
        waited, first = time.monotonic() - started, False
        if waited >= seconds:
            if trouble:
                raise trouble
            return line
        if waited >= remind_at:
            remind_at = int(waited) + _REMIND_SECONDS
            progress(f"Waiting: {trouble}" if trouble else line)
        time.sleep(pause)
        pause = min(pause * 1.5, longest_pause, 1 if waited < _EAGER_SECONDS else longest_pause)
