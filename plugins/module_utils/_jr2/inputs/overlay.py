"""Lays the `jr2_*` variables over jr2.config.ts, so that one set of readers serves both."""

from __future__ import annotations

from typing import Any

from ..._core.inputs import Input
from ..._kube.objects import Object
from ..config.places import CA_BUNDLE, SECRETS, VARIABLES, value_at
from ..config.shape import FILE
from ..config.source import Config

_WAYS_TO_A_VALUE = ("value", "valueFrom")


class _Overlaid(Input):
    def __init__(self, variables: Input, merged: dict[str, Input]) -> None:
        super().__init__(variables.value, variables.path, variables.problems, variables.warn)
        self._merged = merged

    def __getitem__(self, key: str) -> Input:
        return self._merged.get(key) or super().__getitem__(key)


class _Entries(Input):
    """A list whose entries were written in different places."""

    def __init__(self, entries: list[Input], like: Input) -> None:
        super().__init__([entry.value for entry in entries], like.path, like.problems, like.warn)
        self._entries = entries

    def items(self) -> list[Input]:
        return self._entries


def overlay(variables: Input, config: Config | None) -> Input:
    """A mistake's path names the config wherever no variable has a part in the value."""
    if config is None:
        return variables
    merged = {}
    for place, name in VARIABLES.items():
        value = config.ca_bundle if place == CA_BUNDLE else value_at(config.values, place)
        ours = variables[name]
        theirs = Input(_as_a_variable(value) if place == ("harness",) else value, "", variables.problems)
        theirs.path = f"{FILE} {'.'.join(place)}"
        if theirs.given and not ours.given:
            merged[name] = theirs
        elif theirs.given and place == SECRETS and isinstance(ours.parsed(), list) and ours.parsed():
            merged[name] = _Entries(_merge_secrets(theirs.items(), ours.items()), ours)
        elif theirs.given:
            merged[name] = ours.holding(_merge(theirs.value, ours.parsed()))
    if "jr2_name" not in merged and not variables["jr2_name"].given:
        merged["jr2_name"] = Input(config.folder_name, "jr2_name (unset, so the folder's name)", variables.problems)
    return _Overlaid(variables, merged)


def _as_a_variable(harness: Any) -> Any:
    """jr2 passes over a key or a variable of the Harness that reads an unset environment variable."""
    if not isinstance(harness, dict):
        return harness
    kept: Object = {key: value for key, value in harness.items() if key != CA_BUNDLE[-1]}
    if isinstance(provider := kept.get("provider"), dict):
        kept["provider"] = {key: value for key, value in provider.items() if key != "apiKey" or value}
    if isinstance(entries := kept.get("env"), list):
        kept["env"] = [entry for entry in entries if not (isinstance(entry, dict) and entry.keys() == {"name"})]
    return kept


def _merge(theirs: Any, ours: Any) -> Any:
    """Maps merge key by key. Anything else, an empty map included, replaces."""
    if ours is None:
        return theirs
    if not (isinstance(theirs, dict) and isinstance(ours, dict) and ours):
        return ours
    # The order of the keys reaches pods' digests, so variables that repeat everything keep their own.
    keys = ours if ours.keys() >= theirs.keys() else theirs | ours
    return {key: _merge(theirs.get(key), ours.get(key)) for key in keys}


def _merge_secrets(theirs: list[Input], ours: list[Input]) -> list[Input]:
    def name_of(entry: Input) -> str:
        return str(entry["name"].value)

    listed = {name_of(entry): entry for entry in theirs}
    merged = [each.holding(_merge_secret(listed.get(name_of(each)), each)) for each in ours]
    left = [entry for entry in theirs if name_of(entry) not in set(map(name_of, ours))]
    if not left:  # As for a map's keys.
        return merged
    order = {name: index for index, name in enumerate(listed)}
    return sorted([*left, *merged], key=lambda entry: order.get(name_of(entry), len(order)))


def _merge_secret(theirs: Input | None, ours: Input) -> Any:
    if theirs is None or not isinstance(theirs.value, dict):
        return ours.value
    gives_value = any(ours[key].given for key in _WAYS_TO_A_VALUE)
    below = {key: value for key, value in theirs.value.items() if not (gives_value and key in _WAYS_TO_A_VALUE)}
    return _merge(below, ours.value)
