"""The order in which kinds are written. They are deleted in its reverse."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby

from .plan import Change

# Each stage can need the ones before it. Kinds that are not listed come last.
_STAGES = (
    ("Namespace", "CustomResourceDefinition"),
    (
        "ConfigMap",
        "Secret",
        "ServiceAccount",
        "Role",
        "ClusterRole",
        "PriorityClass",
        "RuntimeClass",
        "StorageClass",
        "PersistentVolume",
        "ResourceQuota",
        "LimitRange",
        "NetworkPolicy",
    ),
    ("RoleBinding", "ClusterRoleBinding", "PersistentVolumeClaim", "Service"),
)


def stage(change: Change) -> int:
    return next((index for index, kinds in enumerate(_STAGES) if change.ref.is_a(*kinds)), len(_STAGES))


def in_stages(changes: Iterable[Change]) -> list[list[Change]]:
    return [list(group) for _, group in groupby(sorted(changes, key=stage), key=stage)]
