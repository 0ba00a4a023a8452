"""Names the keys that another program has added to a ConfigMap or Secret that jr2 reads whole."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._core.errors import some
from ..._kube.apply.plan import Change
from ..._kube.objects import dig
from ..upstream import release

_MOUNTED = "The Orchestrator reads this whole folder, and `jr2 up` cannot publish while it has a stray key"
_EFFECTS = {
    ("ConfigMap", release.HELD_CONFIG): _MOUNTED,
    ("ConfigMap", release.IMAGES_CONFIG): _MOUNTED,
    ("Secret", release.INSTANCE_SECRET): "Each key becomes an environment variable of the Orchestrator",
    ("Secret", release.HARNESS_ENV_SECRET): "Each key becomes an environment variable that Agents can read",
}


def foreign_keys(changes: Iterable[Change]) -> Iterator[str]:
    for change in changes:
        effect = _EFFECTS.get((change.ref.kind, change.ref.name))
        if not (effect and change.live and change.wanted):
            continue
        declared = change.wanted.body.get("data") or {}
        for entry in change.wanted.managers(change.live, change.live).others:
            fields = (name for part in ("f:data", "f:binaryData") for name in dig(entry, "fieldsV1", part) or {})
            if keys := [name[2:] for name in fields if name != "." and name[2:] not in declared]:
                yield (
                    f"{change.ref} has the key {some(keys)} from the program {entry.get('manager')}, which stays. "
                    f"{effect}. Stop that program from writing there, and remove the key."
                )
