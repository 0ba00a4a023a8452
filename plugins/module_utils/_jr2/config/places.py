"""Places in a config, and the variable that overrides each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

# An entry of `secrets` or `harness.env` is addressed by its name, since others may come and go before it.
Place = tuple[str, ...]

SECRETS: Place = ("secrets",)
CA_BUNDLE: Place = ("harness", "caBundle")
VARIABLES: dict[Place, str] = {
    ("name",): "jr2_name",
    SECRETS: "jr2_secrets",
    ("git", "credentials"): "jr2_git_credentials",
    CA_BUNDLE: "jr2_ca_bundle",
    ("harness",): "jr2_harness",
    ("sandbox",): "jr2_sandbox",
    ("priorityClasses",): "jr2_priority_classes",
    ("registry",): "jr2_registry",
    ("kitRegistry",): "jr2_kit_registry",
    ("platforms",): "jr2_platforms",
    ("operator", "manage"): "jr2_operator_manage",
}
_BY_NAME = (SECRETS, ("harness", "env"))


def variable_for(place: Place) -> tuple[str, Place]:
    """The variable's name, and the same place inside it."""
    prefix = next((prefix for prefix in VARIABLES if place[: len(prefix)] == prefix), None)
    return (VARIABLES[prefix], place[len(prefix) :]) if prefix else ("", place)


def children(value: Any, place: Place) -> dict[str, Any]:
    """What lies directly below a place. A single value has nothing."""
    if isinstance(value, list):
        named = place in _BY_NAME and all(isinstance(item, dict) for item in value)
        return {str(item.get("name") if named else index): item for index, item in enumerate(value)}
    return value if isinstance(value, dict) else {}


def value_at(value: Any, place: Place, start: Place = ()) -> Any:
    """`value` stands at `start`, and `place` goes on from there."""
    for depth, key in enumerate(place):
        value = children(value, (*start, *place[:depth])).get(key)
    return value


def leaves(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    if not isinstance(value, dict | list):
        yield place, value
    for key, item in children(value, place).items():
        yield from leaves(item, (*place, key))


def is_secret(place: Place) -> bool:
    return place == ("harness", "provider", "apiKey") or (place[:1], place[2:]) == (SECRETS, ("value",))
