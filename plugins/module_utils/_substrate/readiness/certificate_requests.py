"""Finds the pods that wait in vain for the signer."""

from __future__ import annotations

from functools import cache
from itertools import islice

from ..._kube.client.cluster import Cluster
from ..._kube.client.http import Forbidden
from ..._kube.objects import Object, Ref
from .evaluators.trust import is_owed, overdue

_KIND = "PodCertificateRequest"
# Enough to name some. A stalled signer can have thousands.
_MOST = 5


def unsigned_pods(cluster: Cluster) -> list[Ref] | None:
    """None if this account may not look."""
    versions = (f"certificates.k8s.io/{version}" for version in ("v1", "v1beta1", "v1alpha1"))
    served = next((version for version in versions if cluster.resource(version, _KIND)), None)

    @cache
    def services_in(namespace: str) -> list[Object]:
        return cluster.find("v1", "Service", namespace)

    try:
        late = overdue(cluster.find(served, _KIND), cluster.client.now()) if served else []
        pods = ((each, Ref("v1", "Pod", each["spec"]["podName"], each["metadata"]["namespace"])) for each in late)
        owed = (pod for each, pod in pods if is_owed(each, cluster.get(pod), services_in(pod.namespace)))
        return list(islice(owed, _MOST))
    except Forbidden:
        return None
