"""What a plan may say of an object: no secret, no hash of one, and nothing that is drawn afresh by each run."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from ..._core.database_passwords import password_spans
from ..._core.redaction import mask_spans
from ..objects import DOMAIN, LAST_APPLIED, Object, annotations_of
from .plan import Wanted

HIDDEN = "(hidden)"
# A list's item is in brackets, by its name where it has one.
Path = tuple[str, ...]

_CHECKSUM = re.compile(rf"digest|checksum|hash|sha\d|^{re.escape(DOMAIN)}/patched", re.IGNORECASE)
_CREDENTIAL = re.compile(r"PASSW|SECRET|TOKEN|CREDENTIAL|KEY\]", re.IGNORECASE)
# A proxy's address can lack the scheme.
_LOGIN = re.compile(r"(?<=://)[^/\s]+(?=@)|^[\w.%\\-]+:[^/\s]+(?=@(?!sha\d+:))")
_OPEN_IN_A_SECRET = ("apiVersion", "kind", "metadata", "type", "immutable")


class Concealer:
    def __init__(self, scrub: Callable[[str], str]) -> None:
        """`scrub` masks the values that this run knows to be secret."""
        self.text = cache(lambda text: _without_logins(scrub(text)))

    def body(self, body: Object, wanted: Wanted | None = None) -> Object:
        def walk(value: Any, path: Path) -> Any:
            if isinstance(value, dict):
                return {self.text(key): walk(item, (*path, key)) for key, item in value.items()}
            if isinstance(value, list):
                return [walk(item, (*path, step)) for step, item in _items(value)]
            return self.leaf(body, wanted, path, value)

        concealed: Object = walk(body, ())
        return concealed

    def leaf(self, body: Object, wanted: Wanted | None, path: Path, value: Any) -> Any:
        if _is_hidden(body, wanted, path, value):
            return HIDDEN
        return self.text(value) if isinstance(value, str) else value


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if not value or not isinstance(value, dict | list):
        yield path, value
        return
    for step, item in value.items() if isinstance(value, dict) else _items(value):
        yield from leaves(item, (*path, step))


def dotted(path: Path) -> str:
    return "".join(step if step.startswith("[") else f".{step}" for step in path).removeprefix(".")


def is_env_value(path: Path) -> bool:
    return path[-3:-2] == ("env",) and path[-1] == "value"


def _items(values: list[Any]) -> Iterator[tuple[str, Any]]:
    seen = set()
    for index, item in enumerate(values):
        name = item.get("name", index) if isinstance(item, dict) else index
        yield f"[{index}:{name}]" if f"[{name}]" in seen else f"[{name}]", item
        seen.add(f"[{name}]")


# For what only goes into the digest. A setting that comes from a secret variable, such as a registry, is approved too.
COVERING = Concealer(str)


def _is_hidden(body: Object, wanted: Wanted | None, path: Path, value: Any) -> bool:
    is_secret = body.get("kind") == "Secret"
    if path[-3:-1] == ("metadata", "annotations"):
        name = path[-1]
        # Other tools keep copies of a Secret's values there, and a key's marks can follow from the key.
        is_open = wanted and (wanted.annotated_afresh or not wanted.is_key or "rotation" in name)
        is_given = wanted and is_open and name in annotations_of(wanted.body)
        return name == LAST_APPLIED or bool(_CHECKSUM.search(name)) or (is_secret and not is_given)
    if is_env_value(path):
        return bool(_CREDENTIAL.search(path[-2])) and not str(value).startswith("/")
    return is_secret and path[0] not in _OPEN_IN_A_SECRET


def _without_logins(text: str) -> str:
    return mask_spans(text, [*password_spans(text), *(found.span() for found in _LOGIN.finditer(text))])
