"""The exceptions that users are meant to read."""

from __future__ import annotations

import re
from collections.abc import Iterable

_UNTOUCHED = re.compile(r"([Nn])othing was (?:changed|removed)")


class Failure(Exception):
    """A run cannot go on. The message says why and what to do, and holds no secret's value."""


class Unavailable(Failure):
    """A server gave no answer, or only 429 and 5xx, through every retry. A wait outlasts this."""


class TimedOut(Failure):
    """A wait ran out of time. On its way out of a connection, the message gains the nodes that are down."""


class Denied(Failure):
    """A server said that the request is forbidden, so the credential may lack a right."""


def refuse(heading: str, problems: Iterable[str], kind: type[Failure] = Failure) -> None:
    """Fail with every problem at once, if there is any."""
    lines = [f"- {problem}" for problem in dict.fromkeys(problems)]
    if lines:
        raise kind("\n".join([heading, *lines]))


def reworded(failure: Failure, message: str) -> Failure:
    """A timeout stays one, so that it still gains the nodes that are down."""
    return (TimedOut if isinstance(failure, TimedOut) else Failure)(message)


def after_changes(message: str) -> str:
    """A refusal is worded for the first plan. One that a later plan meets must not deny the writes before it."""
    return _UNTOUCHED.sub(
        lambda found: f"{'The' if found[1] == 'N' else 'the'} run stopped partway, with its earlier changes in place",
        message,
    )


def some(names: Iterable[object], most: int = 10) -> str:
    """A list short enough for a message."""
    texts = list(dict.fromkeys(map(str, names)))
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more
