"""What the asset check last saw, as a ConfigMap's data. `docs/dev/stored-formats.md` gives the format."""

from __future__ import annotations

import zlib

from ..._core.errors import Failure
from ..._kube.objects import Object, Ref
from ..names import NAMESPACE
from ..readiness.evaluators.assets import Hashes, Sighting
from .release import pack, unpack

RESULTS = Ref("v1", "ConfigMap", "agentinfra.substrate.assets", NAMESPACE)
_KEY = "results"


def from_data(data: dict[str, str]) -> tuple[dict[str, Hashes], dict[str, Sighting]]:
    """The first hashes of each archive, and the last sighting on each node."""
    if not data.get(_KEY):
        return {}, {}
    try:
        stored = unpack(data[_KEY])
        return stored["first"], {name: _read_sighting(seen) for name, seen in stored["nodes"].items()}
    except (AttributeError, KeyError, TypeError, ValueError, zlib.error):
        raise Failure(
            f"{RESULTS} is damaged. Delete it, and the assets are taken as seen for the first time."
        ) from None


def as_data(first: dict[str, Hashes], sightings: dict[str, Sighting], earlier: dict[str, str]) -> dict[str, str]:
    """Written over `earlier`, the data as it was read, so that unknown fields are kept."""
    before = unpack(earlier[_KEY]) if earlier.get(_KEY) else {"nodes": {}}
    nodes = {name: {**before["nodes"].get(name, {}), **_sighting_data(seen)} for name, seen in sightings.items()}
    after = {**before, "first": first, "nodes": nodes}
    # Another zlib can pack the same content differently.
    return earlier if after == before else {**earlier, _KEY: pack(after)}


def _read_sighting(data: Object) -> Sighting:
    return Sighting(
        fingerprint=data["fingerprint"],
        date=data["date"],
        entries=data["entries"],
        unfinished=data.get("unfinished", False),
        trouble=data.get("trouble", ""),
    )


def _sighting_data(seen: Sighting) -> Object:
    return {
        "fingerprint": seen.fingerprint,
        "date": seen.date,
        "entries": seen.entries,
        "unfinished": seen.unfinished,
        "trouble": seen.trouble,
    }
