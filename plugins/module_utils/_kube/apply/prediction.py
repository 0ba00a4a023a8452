"""Has the server say what an object would be after our write, which is a takeover of stray fields and an apply."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

from ..client.cluster import Cluster
from ..client.http import ApiError
from ..client.mutations import DryRuns
from ..comparison import content
from ..objects import Object, Ref
from .fieldsets import Fields, follow, item_with, key_of, nested, split, union, without
from .managers import entries_of
from .plan import Wanted

_IMMUTABLE = (
    "immutable",
    "updates to statefulset spec",
    "cannot change roleRef",
    "may not be changed",
    "may not change",
)
_ONE_OF = re.compile(r"(.*(?:Probe|postStart|preStop|\.volumes\[\d+\]|\.env\[\d+\]))\.\w+")


class Predictor:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._dry_runs = cluster, DryRuns(cluster)

    def outcome(self, wanted: Wanted, live: Object | None) -> tuple[Wanted, Object]:
        """What must be written, and what the server would make of it."""
        if live and lost_versions(self._cluster, live):  # The server refuses every apply until the write mends that.
            return wanted, self._as_overlaid(wanted, live)
        try:
            applied = self._dry_runs.apply(wanted.body, wanted.manager)
        except ApiError as error:
            if error.status != 422 or not live or is_immutable(error):
                raise
            # Our field and a live one can exclude each other, as two kinds of probe do.
            wanted = replace(wanted, displaced=_in_the_way(wanted, live, error))
            if not wanted.managers(live, live).taken:
                raise
            return wanted, self._as_overlaid(wanted, live)
        return wanted, applied if live is None else self._without_strays(wanted, live, applied)

    def is_no_change(self, wanted: Wanted, live: Object, after: Object) -> bool:
        """A new API version is written even so: an object cannot be applied once its managers' version has gone."""
        if wanted.managers(live, live).version not in ("", wanted.ref.api_version):
            return False
        if content(after) == content(live):
            return True
        # A controller or another run can write between our read and the dry run. That difference is not our write's.
        moved_on = after["metadata"].get("resourceVersion") != live["metadata"]["resourceVersion"]
        fresh = self._cluster.get(wanted.ref) if moved_on else None
        return fresh is not None and content(fresh) == content(after)

    def _without_strays(self, wanted: Wanted, live: Object, applied: Object) -> Object:
        # A dry run cannot follow a takeover, and the server must say which of the strays are only its defaults.
        trimmed = wanted.managers(applied, live).without_strays(applied)
        return applied if trimmed == applied else self._as_replaced(wanted.ref, live, trimmed)

    def _as_overlaid(self, wanted: Wanted, live: Object) -> Object:
        """For when the server cannot try the apply by itself."""
        managers = wanted.managers(live, live)
        rest = without(live, union(managers.ours, managers.taken), managers.theirs)
        return self._as_replaced(wanted.ref, live, _overlaid(rest, wanted.body, managers.known))

    def _as_replaced(self, ref: Ref, live: Object, body: Object) -> Object:
        new, old = content(body), content(live)
        patch: list[Object] = [{"op": "remove", "path": f"/{key}"} for key in old.keys() - new.keys()]
        patch += [{"op": "add", "path": f"/{key}", "value": new[key]} for key in new.keys() - {"metadata"}]
        for key in ("labels", "annotations"):
            patch.append({"op": "add", "path": f"/metadata/{key}", "value": new["metadata"].get(key, {})})
        return self._dry_runs.json_patch(ref, patch)


def is_immutable(error: ApiError) -> bool:
    return error.status == 422 and any(word in text for text in (error.detail, *error.causes) for word in _IMMUTABLE)


def lost_versions(cluster: Cluster, live: Object) -> set[str]:
    """The versions in which a custom resource's managers wrote, and which are no longer served."""
    if not Ref.of(live).is_custom:
        return set()
    versions = {entry["apiVersion"] for entry in entries_of(live)} - {live["apiVersion"]}
    return {version for version in versions if not cluster.resource(version, live["kind"])}


def _in_the_way(wanted: Wanted, live: Object, error: ApiError) -> Fields:
    """The undeclared fields that the server objects to. Another program's count only when we adopt its object."""
    managers = wanted.managers(live, live)
    found = (nested(keys) for path in error.fields for keys in _undeclared(path, live, wanted.body, managers.known))
    return reduce(union, (each for each in found if not (managers.ours and split(managers.theirs, each)[0])), {})


def _undeclared(path: str, live: Object, body: Object, known: Fields) -> Iterator[list[str]]:
    """Where only one of several fields may be set, the server can name either of the two."""
    one_of = _ONE_OF.fullmatch(path)
    keys, present, declared = follow(one_of[1] if one_of else path, live, body, known)
    if keys and one_of and isinstance(declared, dict):
        choices = (name for name, value in present.items() if isinstance(value, dict) or name == "value")
        yield from ([*keys, f"f:{name}"] for name in choices if name not in declared)
    elif keys and declared is None:
        yield keys


def _overlaid(under: Any, over: Any, known: Fields) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        merged = {name: _overlaid(under.get(name), value, known.get(f"f:{name}", {})) for name, value in over.items()}
        return {**under, **merged}
    if isinstance(under, list) and isinstance(over, list) and known:
        keys = [key_of(item, known) for item in over]
        ours = [
            _overlaid(item_with(key, under), item, known[key]) if key else item
            for key, item in zip(keys, over, strict=True)
        ]
        return [*ours, *(item for item in under if not (key := key_of(item, known)) or key not in keys)]
    return over
