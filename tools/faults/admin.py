"""Looks at a cluster and tidies it, as its administrator. A run of kubectl would cost more than a schedule's verb."""

import json
from collections.abc import Iterable
from typing import Any

from tests.harness.cluster import ControlPlane
from tests.harness.cluster.control_plane import Refused
from tests.harness.cluster.processes import wait_for

Object = dict[str, Any]
_RBAC = "apis/rbac.authorization.k8s.io/v1"
_GROUPS = {
    "api/v1": "ConfigMap Namespace Node PersistentVolumeClaim Pod Secret Service ServiceAccount",
    "apis/admissionregistration.k8s.io/v1": "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
    "apis/apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "apis/apps/v1": "DaemonSet Deployment StatefulSet",
    "apis/ate.dev/v1alpha1": "SandboxConfig WorkerPool",
    "apis/batch/v1": "Job",
    "apis/certificates.k8s.io/v1beta1": "ClusterTrustBundle",
    "apis/coordination.k8s.io/v1": "Lease",
    "apis/faults.example.org/v1": "Widget",
    "apis/networking.k8s.io/v1": "NetworkPolicy",
    "apis/policy/v1": "PodDisruptionBudget",
    "apis/scheduling.k8s.io/v1": "PriorityClass",
    _RBAC: "ClusterRole ClusterRoleBinding Role RoleBinding",
}
_GROUP_OF = {kind: group for group, kinds in _GROUPS.items() for kind in kinds.split()}
# What a platform can put into a namespace, apart from custom resources and its lock.
NAMESPACED = (
    "DaemonSet",
    "Deployment",
    "StatefulSet",
    "Pod",
    "ConfigMap",
    "Secret",
    "PersistentVolumeClaim",
    "Service",
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "NetworkPolicy",
    "PodDisruptionBudget",
)


class Admin:
    def __init__(self, cluster: ControlPlane) -> None:
        self._cluster = cluster

    def get(self, kind: str, name: str, namespace: str = "") -> Object | None:
        return self._send("GET", f"{_collection(kind, namespace)}/{name}")

    def find(self, kinds: Iterable[str], namespace: str = "", labels: str = "") -> list[Object]:
        lists = {kind: self._send("GET", f"{_collection(kind, namespace)}?labelSelector={labels}") for kind in kinds}
        return [{**body, "kind": kind} for kind, found in lists.items() if found for body in found["items"]]

    def create(self, body: Object, namespace: str = "") -> None:
        assert self._send("POST", _collection(body["kind"], namespace), body), f"there is no place for {title(body)}"

    def patch(self, body: Object, patch: Object) -> None:
        self._send("PATCH", _path(body), patch, "application/merge-patch+json")

    def delete(self, *bodies: Object | None, wait: bool = False) -> None:
        for body in filter(None, bodies):
            self._send("DELETE", _path(body), {"propagationPolicy": "Background"})
        for body in filter(None, bodies if wait else ()):
            wait_for(f"{title(body)} to go", lambda body=body: uid(self._send("GET", _path(body))) != uid(body))

    def _send(self, method: str, path: str, body: Object | None = None, kind: str = "application/json") -> Any:
        try:
            reply = self._cluster.request(path, body=body and json.dumps(body), method=method, content_type=kind)
        except Refused as refusal:
            if refusal.status == 404:
                return None
            raise RuntimeError(refusal) from None
        return json.loads(reply)


def title(body: Object) -> str:
    return f"{body['kind']}/{body['metadata']['name']}"


def uid(body: Object | None) -> str:
    return body["metadata"]["uid"] if body else ""


def is_there(body: Object | None) -> bool:
    return bool(body) and "deletionTimestamp" not in body["metadata"]


def _collection(kind: str, namespace: str) -> str:
    plural = f"{kind.lower()}s".replace("ys", "ies").replace("sss", "sses")
    return f"/{_GROUP_OF[kind]}/namespaces/{namespace}/{plural}" if namespace else f"/{_GROUP_OF[kind]}/{plural}"


def _path(body: Object) -> str:
    return f"{_collection(body['kind'], body['metadata'].get('namespace', ''))}/{body['metadata']['name']}"
