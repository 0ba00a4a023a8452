"""The config that a run starts from, out of a folder or a pack."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..._core.errors import Failure
from ..._core.inputs import Input
from ..._kube.objects import Object
from .evaluation import evaluate
from .places import CA_BUNDLE, Place, children, is_secret, leaves, value_at, variable_for
from .shape import FILE, KEYS
from .template import Environment, Template


@dataclass(frozen=True)
class Config:
    values: Object = field(repr=False)
    # The Instance's name, if the config gives none.
    folder_name: str
    # The text of the file that `harness.caBundle` names.
    ca_bundle: str = ""
    # The environment variables that it asked for.
    read: list[str] = field(default_factory=list)
    unset: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def found_by(cls, controller: Object) -> Config | None:
        return cls(**controller["config"]) if "config" in controller else None

    def values_on_show(self, variables: Input, environment: Environment) -> Iterator[str]:
        """What came from the environment and lands outside a Secret, where a diff or a message could show it."""
        texts = [
            text.lower()
            for place, text in leaves(self.values)
            if isinstance(text, str) and not _goes_into_a_secret(place) and not _is_overridden(place, variables)
        ]
        texts += [key.lower() for key in _own_keys(self.values)]
        for value in filter(None, map(environment.get, self.read)):
            for piece in {value, *re.split(r"[,\s]+", value)}:
                for form in filter(None, {piece, piece.rstrip("/"), _host_in(piece)}):
                    if any(form.lower() in text for text in texts):
                        yield from (form, form.lower())


def config_of_folder(folder: Path, environment: Environment, with_ca_bundle: bool) -> Config:
    found = evaluate(folder, environment)
    ca_bundle = read_ca_bundle(folder, found.config) if with_ca_bundle else ""
    unset = _unset(found.read, environment)
    values = _without_undefined(found.config) if unset else found.config
    return Config(values, folder.name, ca_bundle, list(found.read), unset, found.warnings)


def config_of_pack(record: Input, environment: Environment) -> Config:
    template = Template.from_record(record)
    name, ca_bundle = record["folder"].text(), record["caBundle"].text()
    unread = ", ".join(name for name in environment if name not in template.read) if template.lists_all else ""
    warnings = (
        [f"The pack cannot tell whether {FILE} uses {unread}. Pack again with those in jr2_env."] if unread else []
    )
    unset = _unset(template.read, environment)
    return Config(template.fill(environment), name, ca_bundle, template.read, unset, warnings)


def read_ca_bundle(folder: Path, config: Object) -> str:
    path = value_at(config, CA_BUNDLE)
    if not path:
        return ""
    try:
        text = (folder / str(path)).read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:  # The path is left out, as it can be a value from jr2_env.
        raise Failure(
            f"{FILE} harness.caBundle: cannot read the file that it names, from {folder}: {error.strerror}"
        ) from None
    if not text:
        raise Failure(f"{FILE} harness.caBundle: the file that it names is empty")
    return text


def _without_undefined(value: Any, place: Place = ()) -> Any:
    """JavaScript writes an unset variable into a text as `undefined`. Such a key or address is one that is missing."""
    if isinstance(value, list):
        return [_without_undefined(item, (*place, str(index))) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    return {
        key: _without_undefined(item, (*place, key))
        for key, item in value.items()
        if not ((is_secret((*place, key)) or key == "baseUrl") and re.search(r"\bundefined\b", str(item)))
    }


def _unset(read: Iterable[str], environment: Environment) -> list[str]:
    return [name for name in read if not environment.get(name)]


def _own_keys(value: Any) -> Iterator[str]:
    """The keys that the config's author chose, such as the names of models."""
    yield from (key for key in value if key not in KEYS) if isinstance(value, dict) else ()
    for item in children(value, ()).values():
        yield from _own_keys(item)


def _goes_into_a_secret(place: Place) -> bool:
    return is_secret(place) or (place[:2], place[3:]) == (("harness", "env"), ("value",))


def _is_overridden(place: Place, variables: Input) -> bool:
    name, inner = variable_for(place)
    return bool(name) and not inner and variables[name].given


def _host_in(text: str) -> str:
    """A URL's host also appears by itself, in a secret's binding."""
    with suppress(ValueError):
        if ":" in text:
            return urlsplit(text if "://" in text else f"//{text}").hostname or text
    return text
