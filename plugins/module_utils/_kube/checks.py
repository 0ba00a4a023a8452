"""What every platform asks of a cluster: its version, its storage, Pod Security, and which nodes take a pod."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from .client.cluster import Cluster
from .comparison import quantity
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


def takes(node: Object, pod_spec: Object) -> bool:
    """By the pod's node selector, tolerations and required node affinity."""
    required = dig(pod_spec, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    is_chosen = has_labels(node, pod_spec.get("nodeSelector", {})) and is_selected(node, required)
    return is_chosen and is_open(node, pod_spec.get("tolerations", []))


def is_selected(node: Object, selector: Object | None) -> bool:
    """`selector` has `nodeSelectorTerms`, as in a pod's or a volume's node affinity. None selects every node."""
    facts = {"matchExpressions": labels_of(node), "matchFields": {"metadata.name": node["metadata"]["name"]}}
    return not selector or any(
        all(_meets(values.get(rule.get("key")), rule) for part, values in facts.items() for rule in term.get(part, []))
        for term in dig(selector, "nodeSelectorTerms") or []
    )


def _meets(value: str | None, rule: Object) -> bool:
    operator, values = rule.get("operator"), rule.get("values", [])
    if operator in ("Gt", "Lt"):
        has, bound = quantity(value), quantity(values[0] if values else None)
        return has is not None and bound is not None and (has > bound if operator == "Gt" else has < bound)
    holds = value in values if operator in ("In", "NotIn") else value is not None
    return holds == (operator in ("In", "Exists"))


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
