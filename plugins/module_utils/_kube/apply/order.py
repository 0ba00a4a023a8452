"""The order in which kinds are written. They are deleted in its reverse."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby

from ..objects import finalizers_of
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
WORKLOAD_KINDS = ("Deployment", "StatefulSet", "DaemonSet")
_KUBERNETES_FINALIZER = re.compile(r"[^/]+|([^/]+\.)?(kubernetes|k8s)\.io/.*")


def needs_its_controller(change: Change) -> bool:
    """In order to go. Not so a Secret or the like, whose finalizer more often waits for its users to go."""
    finalizers = finalizers_of(change.live) if change.outcome == "deleted" else []
    if change.ref.is_custom:
        return bool(finalizers)
    return change.ref.is_a("Ingress", "Service") and not all(map(_KUBERNETES_FINALIZER.fullmatch, finalizers))


def stage(change: Change) -> int:
    if change.ref.is_custom or needs_its_controller(change):
        return CUSTOM_RESOURCES
    if change.ref.is_a(*WEBHOOK_KINDS):
        return WEBHOOKS
    return next((index for index, kinds in enumerate(_STAGES) if change.ref.is_a(*kinds)), OTHERS)


def in_stages(changes: Iterable[Change]) -> list[list[Change]]:
    return [list(group) for _, group in groupby(sorted(changes, key=stage), key=stage)]
