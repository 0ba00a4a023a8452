"""What a check pod takes from the Instance Harness, so that it is admitted like it and reaches what it reaches."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..._kube.comparison import quantity
from ..._kube.objects import Object, dig
from ..._kube.pod_specs import containers, pod_spec
from ..upstream import release
from .context import Context
from .instance_harness import outline
from .patching import PATCHED_CONFIG, with_patches

_PLACEMENT = ("nodeSelector", "tolerations")
_IF_PATCHED = (
    "runtimeClassName",
    "schedulerName",
    "priorityClassName",
    "serviceAccountName",
    "imagePullSecrets",
    "securityContext",
    "hostAliases",
    "dnsPolicy",
    "dnsConfig",
)
_IN_THE_CHECK = {"harness": "check", "custodian": "custodian"}
_UNDER_QUOTA = ("cpu", "memory", "ephemeral-storage")


def like_the_harness(context: Context) -> Object:
    """A patch for a check pod. It is empty unless the user has placed or patched the Harness."""
    if not (context.settings.own_placement or context.settings.patches):
        return {}
    plain, patched = _harness(context)
    old, new = pod_spec(plain), pod_spec(patched)
    spec = {key: new.get(key) for key in _PLACEMENT}
    # No pod affinity: the pods that it names may not exist until the check has passed.
    spec["affinity"] = _stated(nodeAffinity=dig(new, "affinity", "nodeAffinity"))
    # The check has copies in place of the Harness's own volumes.
    own = {volume["name"] for volume in old["volumes"]}
    spec["volumes"] = [volume for volume in _added(old, new, "volumes") if volume["name"] not in own]
    for part in ("containers", "initContainers"):
        (before,) = old[part]
        after = next(each for each in new[part] if each["name"] == before["name"])
        gained = _stated(**{key: _added(before, after, key) for key in ("env", "envFrom", "volumeMounts")})
        gained |= _changes(before, after, ["securityContext"])
        spec[part] = [{"name": _IN_THE_CHECK[before["name"]], **gained}] if gained else []
    metadata = {}
    for part in ("labels", "annotations"):
        had, has = (dig(body, "spec", "template", "metadata", part) or {} for body in (plain, patched))
        metadata[part] = {key: text for key, text in has.items() if key not in (*had, PATCHED_CONFIG)}
    return _stated(metadata=_stated(**metadata), spec=_stated(**spec) | _changes(old, new, _IF_PATCHED))


def within_the_harness_size(context: Context, pod: Object) -> Object:
    """A quota wants each amount that the Harness states. The check stays as small as it is, to fit beside it."""
    settings = context.settings
    if release.HARNESS_POD_KEY not in context.placement.pods or not (settings.resources or settings.patches):
        return pod
    theirs = {_IN_THE_CHECK.get(each["name"]): each.get("resources") for each in containers(_harness(context)[1])}
    for container in containers(pod):
        fit_within(container["resources"], theirs.get(container["name"]))
    return pod


def fit_within(resources: Object, theirs: Object | None) -> None:
    """Adds the amounts that only `theirs` states, and lowers those that are above its."""
    for side, own in resources.items():
        for name in _UNDER_QUOTA:
            amount = dig(theirs, side, name)
            if amount and (name not in own or (quantity(amount) or 10**18) < (quantity(own[name]) or 0)):
                own[name] = amount
    requests, limits = resources["requests"], resources["limits"]
    for name in requests.keys() & limits.keys():  # Theirs can have a limit and no request.
        requests[name] = min(requests[name], limits[name], key=lambda amount: quantity(amount) or 0)


def _harness(context: Context) -> tuple[Object, Object]:
    plain = outline(context, context.placement.pods[release.HARNESS_POD_KEY])
    return plain, with_patches(replace(context, problems=[]), plain)


def _added(before: Object, after: Object, key: str) -> list[Any]:
    entries = after.get(key)
    return [each for each in entries if each not in before.get(key, [])] if isinstance(entries, list) else []


def _changes(before: Object, after: Object, keys: Iterable[str]) -> Object:
    """As a merge patch, so what was removed is None."""
    pairs = {key: (before.get(key), after.get(key)) for key in keys}
    return {
        key: _changes(old, new, old | new) if isinstance(old, dict) and isinstance(new, dict) else new
        for key, (old, new) in pairs.items()
        if old != new
    }


def _stated(**fields: Any) -> Object:
    return {key: value for key, value in fields.items() if value}
