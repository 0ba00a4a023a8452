"""Where a kind lives. Those that every supported Kubernetes serves need no discovery request."""

from __future__ import annotations

from typing import NamedTuple


class Resource(NamedTuple):
    plural: str
    namespaced: bool = True
    scalable: bool = False


ALWAYS_SERVED: dict[str, dict[str, Resource]] = {
    "v1": {
        "ConfigMap": Resource("configmaps"),
        "Event": Resource("events"),
        "Namespace": Resource("namespaces", namespaced=False),
        "Node": Resource("nodes", namespaced=False),
        "PersistentVolume": Resource("persistentvolumes", namespaced=False),
        "PersistentVolumeClaim": Resource("persistentvolumeclaims"),
        "Pod": Resource("pods"),
        "Secret": Resource("secrets"),
        "Service": Resource("services"),
        "ServiceAccount": Resource("serviceaccounts"),
    },
    "apiextensions.k8s.io/v1": {"CustomResourceDefinition": Resource("customresourcedefinitions", namespaced=False)},
    "apps/v1": {
        "DaemonSet": Resource("daemonsets"),
        "Deployment": Resource("deployments", scalable=True),
        "ReplicaSet": Resource("replicasets", scalable=True),
        "StatefulSet": Resource("statefulsets", scalable=True),
    },
    "coordination.k8s.io/v1": {"Lease": Resource("leases")},
    "networking.k8s.io/v1": {"NetworkPolicy": Resource("networkpolicies")},
    "rbac.authorization.k8s.io/v1": {
        "ClusterRole": Resource("clusterroles", namespaced=False),
        "ClusterRoleBinding": Resource("clusterrolebindings", namespaced=False),
        "Role": Resource("roles"),
        "RoleBinding": Resource("rolebindings"),
    },
    "scheduling.k8s.io/v1": {"PriorityClass": Resource("priorityclasses", namespaced=False)},
    "storage.k8s.io/v1": {"StorageClass": Resource("storageclasses", namespaced=False)},
}
