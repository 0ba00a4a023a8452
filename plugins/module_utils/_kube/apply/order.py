"""The order in which kinds are written. They are deleted in its reverse."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby

from .plan import Change

# Each stage can need the ones before it. Kubernetes' other kinds, such as workloads, come after these.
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
# A custom resource can need its operator in order to go. A webhook blocks what it covers until its server runs.
OTHERS, CUSTOM_RESOURCES, WEBHOOKS = range(len(_STAGES), len(_STAGES) + 3)
WEBHOOK_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")


def stage(change: Change) -> int:
    if change.ref.is_custom:
        return CUSTOM_RESOURCES
    if change.ref.is_a(*WEBHOOK_KINDS):
        return WEBHOOKS
    return next((index for index, kinds in enumerate(_STAGES) if change.ref.is_a(*kinds)), OTHERS)


def in_stages(changes: Iterable[Change]) -> list[list[Change]]:
    return [list(group) for _, group in groupby(sorted(changes, key=stage), key=stage)]
