"""The keys of jr2.config.ts in jr2 0.5.1."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ..._core.inputs import suggestion
from ..._kube.objects import Object

FILE = "jr2.config.ts"

# A map lists its keys, with `*` for any. A list gives its entries' shape. Below None, the variables' readers judge.
_LIMITS = dict.fromkeys(("contextWindow", "maxTokens"))
_PERSON = dict.fromkeys(("name", "email"))
_ACCESS = dict.fromkeys(("token", "sshKey"))
_CREDENTIAL = {
    "match": None,
    **_ACCESS,
    "push": _ACCESS,
    "sign": {"sshKey": None, "gpgKey": None, **_PERSON},
    "committer": _PERSON,
}
_SHAPE = {
    **dict.fromkeys(("name", "registry", "kitRegistry", "platforms")),
    "secrets": [dict.fromkeys(("name", "value", "valueFrom", "hosts", "headers", "paths"))],
    "git": {"credentials": [_CREDENTIAL]},
    "harness": {
        "provider": {**dict.fromkeys(("id", "api", "baseUrl", "apiKey")), **_LIMITS, "models": {"*": _LIMITS}},
        "catalog": {"*": {"baseUrl": None}},
        "env": [dict.fromkeys(("name", "value", "valueFrom"))],
        "envFrom": [dict.fromkeys(("prefix", "secretRef", "configMapRef"))],
        "caBundle": None,
    },
    "sandbox": dict.fromkeys(("nodeSelector", "tolerations", "resources")),
    "priorityClasses": dict.fromkeys(("control", "sandbox")),
    "operator": {"manage": None},
}


def _keys_of(shape: Any) -> Iterator[str]:
    yield from shape if isinstance(shape, dict) else ()
    for inner in shape.values() if isinstance(shape, dict) else shape or ():
        yield from _keys_of(inner)


KEYS = frozenset(_keys_of(_SHAPE))


def known_part(config: Object) -> tuple[Object, list[str]]:
    """The config without the keys that we do not know, and a warning for each of them."""
    warnings: list[str] = []

    def keep(value: Any, shape: Any, path: str) -> Any:
        if isinstance(value, list) and isinstance(shape, list):
            return [keep(item, shape[0], f"{path}[{index}]") for index, item in enumerate(value)]
        if not (isinstance(value, dict) and isinstance(shape, dict)):
            return value
        kept = {}
        for key, item in value.items():
            place = f"{path}.{key}".lstrip(".")
            if key in shape or "*" in shape:
                kept[key] = keep(item, shape.get(key, shape.get("*")), place)
            else:
                shown = place if re.fullmatch(r"[\w-]{1,40}", key) else f"a key of {path or 'the config'}"
                warnings.append(f"{FILE}: {shown} is not known in jr2 0.5.1, and is ignored; {suggestion(key, shape)}")
        return kept

    return keep(config, _SHAPE, ""), warnings
