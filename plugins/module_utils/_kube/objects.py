"""Kubernetes objects as plain data, and their names."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Object = dict[str, Any]

DOMAIN = "agentinfra.kube"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
DNS_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_KUBERNETES_GROUPS = frozenset(
    [
        "admissionregistration",
        "apiextensions",
        "apiregistration",
        "certificates",
        "coordination",
        "discovery",
        "events",
        "flowcontrol.apiserver",
        "internal.apiserver",
        "networking",
        "node",
        "rbac.authorization",
        "resource",
        "scheduling",
        "storage",
        "storagemigration",
    ]
)


@dataclass(frozen=True, eq=False)
class Ref:
    """Which object is meant. Two versions of one API group name the same object."""

    api_version: str
    kind: str
    name: str
    namespace: str = ""
    _identity: tuple[str, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_identity", (self.group, self.kind, self.namespace, self.name))

    @classmethod
    def of(cls, body: Object) -> Ref:
        return cls(body["apiVersion"], body["kind"], body["metadata"]["name"], body["metadata"].get("namespace") or "")

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def built_in(self) -> bool:
        return "." not in self.group or self.group.endswith(".k8s.io")

    @property
    def is_custom(self) -> bool:
        """Unlike `not built_in`, it holds for the add-ons in Kubernetes' own domain, such as the Gateway API."""
        return "." in self.group and self.group.removesuffix(".k8s.io") not in _KUBERNETES_GROUPS

    def is_a(self, *kinds: str) -> bool:
        """Whether this is one of Kubernetes' own kinds, and no custom kind of the same name."""
        return self.kind in kinds and self.built_in

    def as_result(self) -> dict[str, str]:
        return {"api_version": self.api_version, "kind": self.kind, "namespace": self.namespace, "name": self.name}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ref) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


def namespace_ref(name: str) -> Ref:
    return Ref("v1", "Namespace", name)


def skeleton(ref: Ref, **metadata: Any) -> Object:
    where = {"namespace": ref.namespace} if ref.namespace else {}
    return {"apiVersion": ref.api_version, "kind": ref.kind, "metadata": {"name": ref.name, **where, **metadata}}


def dig(value: Any, *path: str) -> Any:
    """What lies at a path of map keys, or None."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def labels_of(body: Object | None) -> dict[str, str]:
    return dig(body, "metadata", "labels") or {}


def annotations_of(body: Object | None) -> dict[str, str]:
    return dig(body, "metadata", "annotations") or {}


def finalizers_of(body: Object | None) -> list[str]:
    return dig(body, "metadata", "finalizers") or []


def is_terminating(body: Object | None) -> bool:
    return bool(dig(body, "metadata", "deletionTimestamp"))


def secret_data(secret: Object | None) -> dict[str, bytes]:
    return {key: base64.b64decode(value or "") for key, value in (dig(secret, "data") or {}).items()}


def encode_data(values: Mapping[str, str | bytes]) -> dict[str, str]:
    return {
        key: base64.b64encode(value.encode() if isinstance(value, str) else value).decode()
        for key, value in values.items()
    }
