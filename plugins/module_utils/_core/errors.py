"""The exceptions that users are meant to read."""

from __future__ import annotations

from collections.abc import Iterable


class Failure(Exception):
    """A run cannot go on. The message says why and what to do, and holds no secret's value."""


def refuse(heading: str, problems: Iterable[str]) -> None:
    """Fail with every problem at once, if there is any."""
    lines = [f"- {problem}" for problem in dict.fromkeys(problems)]
    if lines:
        raise Failure("\n".join([heading, *lines]))
