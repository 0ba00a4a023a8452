"""What every platform asks of a cluster: its version, its storage, Pod Security, and which nodes take a pod."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from .client.cluster import Cluster
from .objects import Object, annotations_of, dig, labels_of

POD_SECURITY = "pod-security.kubernetes.io/enforce"
_DEFAULT_CLASS = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")


def version_below(cluster: Cluster, floor: tuple[int, int]) -> str:
    """The cluster's version if it is older than `floor`, or else "". One that it emulates is what counts."""
    info = cluster.version()
    version = str(info.get("gitVersion"))
    built = _major_and_minor(version)
    emulated = _major_and_minor(f"{info.get('emulationMajor')}.{info.get('emulationMinor')}")
    if len(emulated) == 2 and emulated < built:
        return f"{version} emulating {emulated[0]}.{emulated[1]}" if emulated < floor else ""
    return version if built < floor else ""


def classes_if_none_fits(cluster: Cluster, named: str) -> list[str] | None:
    """The storage classes that there are, if `named` is not one, or with no name, if none is the default."""
    classes = cluster.find_if_allowed("storage.k8s.io/v1", "StorageClass", brief=True)
    if classes is None:
        return None
    names = [each["metadata"]["name"] for each in classes]
    fits = named in names if named else any(map(_is_default, classes))
    return None if fits else names


def repelling_taints(node: Object, tolerations: list[Object]) -> Iterator[Object]:
    for taint in dig(node, "spec", "taints") or []:
        if taint["effect"] != "PreferNoSchedule" and not any(_tolerates(each, taint) for each in tolerations):
            yield taint


def is_open(node: Object, tolerations: list[Object]) -> bool:
    """Not cordoned, and with no taint that keeps out a pod with these tolerations."""
    return not dig(node, "spec", "unschedulable") and not any(repelling_taints(node, tolerations))


def has_labels(node: Object, selector: Mapping[str, str]) -> bool:
    return selector.items() <= labels_of(node).items()


def _major_and_minor(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def _is_default(storage_class: Object) -> bool:
    return any(annotations_of(storage_class).get(key) == "true" for key in _DEFAULT_CLASS)


def _tolerates(toleration: Object, taint: Object) -> bool:
    return bool(
        (toleration.get("key") or taint["key"]) == taint["key"]
        and (toleration.get("effect") or taint["effect"]) == taint["effect"]
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
    )
