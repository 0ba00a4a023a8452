"""What no patch may change, since jr2, the Instance's data or the next converge depends on it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._kube.apply.ownership import claimant
from ..._kube.objects import DOMAIN, Object, Ref, dig
from ..._kube.pod_specs import maps_at
from ..upstream import release

_OUR_DOMAINS = ("jr2.dev", DOMAIN)
_ONE_WRITER = "only one pod may use its volume"
_KEEPS_DATA = "that holds the Instance's data. Use jr2_storage_class and jr2_storage_size"
_OF_SPEC = {
    ("Deployment", release.ORCHESTRATOR): {"replicas": _ONE_WRITER, "strategy": _ONE_WRITER},
    ("StatefulSet", release.HARNESS): {
        "replicas": "each pod would have conversations of its own",
        "volumeClaimTemplates": _KEEPS_DATA,
        "persistentVolumeClaimRetentionPolicy": _KEEPS_DATA,
    },
}
_DATA_VOLUMES = ("state", "conversations")


def forbidden_changes(before: Object, after: Object) -> Iterator[str]:
    """Each completes "cannot change ...". `after` can be of any shape."""
    ref = Ref.of(before)
    fixed: dict[tuple[str, ...], str] = {
        ("metadata", "ownerReferences"): "it would be deleted with its owner",
        ("spec", "selector"): "that is how its pods are found",
        ("spec", "podSelector"): "that is how it finds the pods that it protects",
        ("immutable",): "every converge must be able to update it",
        **{("spec", key): why for key, why in _OF_SPEC.get((ref.kind, ref.name), {}).items()},
    }
    if (ref.kind, ref.name) == ("ConfigMap", release.IMAGES_CONFIG):
        fixed["data",] = "that comes from jr2_kit_images and jr2_sandbox_images"
    for path, why in fixed.items():
        if dig(before, *path) != dig(after, *path):
            yield f"{'.'.join(path)} of {ref}: {why}"
    if not dig(after, "metadata", "ownerReferences") and (owner := claimant(after)):
        yield f"the owner of {ref}: the next run would refuse it, as belonging to {owner}"
    if ref.is_a("Service") and not _ports(before) <= _ports(after):
        yield f"the port of {ref}: jr2's programs call it there"
    yield from _marks(ref, before, after, {"app"} if ref.is_a("Pod") else set())
    old, new = (body if ref.is_a("Pod") else dig(body, "spec", "template") for body in (before, after))
    if old and not ref.is_a("Pod"):
        yield from _marks(ref, old, new, set(dig(before, "spec", "selector", "matchLabels") or {}))
    yield from _of_pod(ref, dig(old, "spec"), dig(new, "spec"))


def _marks(ref: Ref, before: Object, after: Any, selected: set[str]) -> Iterator[str]:
    for part in ("label", "annotation"):
        old, new = (dig(body, "metadata", f"{part}s") or {} for body in (before, after))
        for key in sorted(old.keys() | new.keys()):
            is_ours = key.rpartition("/")[0].endswith(_OUR_DOMAINS) or key in (*release.MANAGED_BY, *selected)
            if is_ours and old.get(key) != new.get(key):
                yield f"the {part} {key} of {ref}: jr2 and this collection go by it"


def _of_pod(ref: Ref, before: Object | None, after: Any) -> Iterator[str]:
    if any(_by_name(before, "volumes").get(name) != _by_name(after, "volumes").get(name) for name in _DATA_VOLUMES):
        yield f"the volume of {ref}: {_KEEPS_DATA}"
    for part in ("containers", "initContainers"):
        for name, old in _by_name(before, part).items():
            new = _by_name(after, part).get(name)
            if dig(new, "image") != old["image"]:
                yield f"the image of {name} in {ref}, or remove it. Use jr2_kit_images or jr2_custodian_image"
                continue
            if any(source not in maps_at(new, "envFrom") for source in old.get("envFrom", [])):
                own = release.compact(old["envFrom"])
                yield f"what {name} in {ref} has in envFrom. A patch replaces that list, so begin yours with {own}"
            for mount in (each for each in old.get("volumeMounts", []) if each["name"] in _DATA_VOLUMES):
                if mount not in maps_at(new, "volumeMounts"):
                    yield f"the mount {mount['mountPath']} of {ref}: {_KEEPS_DATA}"
            for variable, entry in _by_name(old, "env").items():
                is_wiring = variable.startswith("JR2_") or variable.upper().endswith("_PROXY")
                if is_wiring and _by_name(new, "env").get(variable) != entry:
                    yield f"the variable {variable} in {ref}: jr2's programs find each other by it"


def _by_name(holder: Any, key: str) -> dict[str, Object]:
    return {str(entry.get("name")): entry for entry in maps_at(holder, key)}


def _ports(service: Object) -> set[str]:
    return {str(port.get("port")) for port in maps_at(service.get("spec"), "ports")}
