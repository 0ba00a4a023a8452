"""How deep a user's data may go and how far its aliases may expand it, and how to name a place in it safely."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

DEEPEST = 100
MOST_REPEATED = 250_000
TOO_DEEP = f"is nested more than {DEEPEST} levels deep"
TOO_REPETITIVE = f"has aliases that repeat more than {MOST_REPEATED:,} values"
HOLDS_ITSELF = "holds itself, by an alias inside its own anchor"

_CHARACTERS_IN_A_VALUE = 100
# Templating shares a text among all its uses too, such as one CA bundle in every namespace.
_CHARACTERS_IN_A_SHARED_VALUE = 2000
_STEPS_SHOWN = 8
_NAME = re.compile(r"[\w./-]{1,253}")


class OutOfBounds(Exception):
    def __init__(self, problem: str, steps: Iterable[object]) -> None:
        self.problem, self.path = problem, safe_path(steps)


def weight(text: str) -> int:
    """How many values a text counts as."""
    return 1 + len(text) // _CHARACTERS_IN_A_VALUE


def safe_path(steps: Iterable[object]) -> str:
    """Such as `[0].metadata.labels`. It ends where a key could be part of a Secret's value."""
    path = ""
    for step in list(steps)[:_STEPS_SHOWN]:
        if isinstance(step, int):
            path += f"[{step}]"
        elif isinstance(step, str) and _NAME.fullmatch(step):
            path += f".{step}"
            if step.lower().endswith("data") and step != "metadata":
                break
        else:
            break
    return path


def check_bounds(data: Any, each_text: Callable[[str], None] = lambda _text: None) -> None:
    """For data that something else has parsed. An alias is there the same object twice, and is not expanded here."""
    measured: dict[int, tuple[int, int] | None] = {}
    steps: list[object] = []
    repeated = 0

    def measure(value: Any) -> tuple[int, int]:
        """Its number of values and of levels."""
        nonlocal repeated
        is_text = isinstance(value, str)
        if is_text and id(value) not in measured:
            each_text(value)
        if not (len(value) >= _CHARACTERS_IN_A_SHARED_VALUE if is_text else isinstance(value, dict | list)):
            return 1, 0
        if id(value) in measured:
            if (known := measured[id(value)]) is None:
                raise OutOfBounds(HOLDS_ITSELF, steps)
            repeated += known[0]
            if repeated > MOST_REPEATED:
                raise OutOfBounds(TOO_REPETITIVE, steps)
        else:
            measured[id(value)] = None
            known = measured[id(value)] = (
                (len(value) // _CHARACTERS_IN_A_SHARED_VALUE, 0) if is_text else measure_children(value)
            )
        if len(steps) + known[1] > DEEPEST:
            raise OutOfBounds(TOO_DEEP, steps)
        return known

    def measure_children(value: dict[Any, Any] | list[Any]) -> tuple[int, int]:
        size, levels = 1, 0
        if len(steps) >= DEEPEST:
            raise OutOfBounds(TOO_DEEP, steps)
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            steps.append(str(step) if isinstance(value, dict) else step)
            child_size, child_levels = measure(child)
            size, levels = size + child_size, max(levels, child_levels)
            steps.pop()
        return size, levels + 1

    measure(data)
