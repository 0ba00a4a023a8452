"""Looks at what Ansible has parsed from the user's YAML, for what it cannot handle and what it may have changed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..module_utils._core.bounds import TOO_DEEP, OutOfBounds, check_bounds, safe_path

_EXPRESSION = re.compile(r"\{[{%](.*)[}%]\}", re.DOTALL)
_VARIABLE = re.compile(r"\b[A-Za-z_]\w*")


def bounds_problem(value: Any, name: str, variables: Mapping[str, Any]) -> str:
    """To be asked before templating, which copies every alias. So the variables that it names are looked at too."""
    pending, seen = [(name, value)], {"vars", "hostvars"}

    def follow(text: str) -> None:
        named = {word for expression in _EXPRESSION.findall(text) for word in _VARIABLE.findall(expression)}
        pending.extend((word, variables[word]) for word in sorted(named - seen) if word in variables)
        seen.update(named)

    while pending:
        name, value = pending.pop()
        try:
            check_bounds(value, follow)
        except OutOfBounds as error:
            place = name + error.path
            return f"{name} {TOO_DEEP}, under {place}" if error.problem == TOO_DEEP else f"{place}: {error.problem}"
    return ""


def key_warnings(value: Any, steps: tuple[object, ...] = ()) -> Iterator[str]:
    """A key is always text, but Ansible reads `010` as 8 and `on` as true."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from key_warnings(item, (*steps, index))
    elif isinstance(value, dict):
        for key, item in value.items():
            # A key with no value can be the end of a secret that holds a comma.
            if not isinstance(key, str) and item is not None:
                path = safe_path(steps).lstrip(".").removeprefix("variables.")
                yield f"{path} has a key that YAML has read as {key}, and not as text. Quote it, or YAML may change it."
            yield from key_warnings(item, (*steps, str(key)))
