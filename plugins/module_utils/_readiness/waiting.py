"""The one wait over verdicts. It stops as soon as a failure is certain."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from .._core.errors import Failure, TimedOut
from .._core.poll import poll

Subject = TypeVar("Subject")


def wait_for_verdicts(
    waiting: list[Subject],
    look_again: Callable[[list[Subject]], list[Subject]],
    *,
    is_hopeless: Callable[[Subject], bool],
    explain: Callable[[list[Subject], bool], str],
    remind: Callable[[list[Subject]], str],
    seconds: int,
    progress: Callable[[str], None],
    check: Callable[[], None],
    longest_pause: float = 5,
) -> None:
    """`waiting` is what a first look found unready. `explain` is also told whether it was the time that ran out."""
    looked = True

    def pending() -> str:
        nonlocal waiting, looked
        if not looked:
            waiting = look_again(waiting)
        looked = False
        if hopeless := [each for each in waiting if is_hopeless(each)]:
            raise Failure(explain(hopeless, False))
        return remind(waiting) if waiting else ""

    if poll(pending, seconds, progress, check, longest_pause=longest_pause):
        raise TimedOut(explain(waiting, True))
