"""The rights that converging an Instance takes in its namespace. `examples/rbac/instance-owner.yml` grants them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._core.errors import refuse
from ..._kube.apply.plan import Change
from ..._kube.client.cluster import Cluster
from ..._kube.rights import Right, missing_rights, rights_to_write
from ..inputs.request import InstanceRequest

_OWNED = {
    "": ("secrets", "configmaps", "services", "serviceaccounts", "persistentvolumeclaims"),
    "apps": ("deployments", "statefulsets", "daemonsets"),
    "rbac.authorization.k8s.io": ("roles", "rolebindings"),
    "networking.k8s.io": ("networkpolicies",),
}


def require_rights(
    cluster: Cluster, request: InstanceRequest, changes: Iterable[Change] = (), first_sign: str = ""
) -> None:
    """`first_sign` is a refusal that has already been met."""
    namespace = request.settings.instance.namespace
    rights = [
        Right(verb, group, resource, namespace) for group, resource, verbs in _needs(request) for verb in verbs.split()
    ]
    if missing := missing_rights(cluster, [*rights, *rights_to_write(cluster, changes)]):
        refuse("The credential lacks these rights, so nothing was changed:", filter(None, [*missing, first_sign]))


def _needs(request: InstanceRequest) -> Iterator[tuple[str, str, str]]:
    for group, resources in _OWNED.items():
        yield from ((group, resource, "get list create patch") for resource in resources)
    yield "", "namespaces", "get"
    yield "", "pods", "list"
    yield "coordination.k8s.io", "leases", "get create update delete"
    if not request.options.wait:
        return
    yield "apps", "replicasets", "list"
    if request.settings.preflight and request.placement.pods:
        yield "", "pods", "get create patch delete"
        yield "", "pods/log", "get"
        yield from (("", resource, "delete") for resource in ("secrets", "configmaps"))
    if request.assembly:
        yield "", "pods/portforward", "get create"  # From Kubernetes 1.35 a WebSocket needs both.
