"""The platforms to build for, from the nodes on which jr2 could run a pod."""

from __future__ import annotations

from ..._core.errors import Failure
from ..._kube.checks import has_labels, is_open
from ..._kube.client.cluster import Cluster
from ..._kube.client.http import Forbidden
from ..._kube.objects import Object, dig
from .catalog import PLATFORMS

_WAY_OUT = "Set jr2_platforms, such as [linux/amd64]"


class NoPlatform(Failure):
    """Its message is a clause, for a refusal that names a context."""


def node_platforms(cluster: Cluster, placement: Object) -> tuple[list[str], list[str]]:
    """With the warnings. `placement` is that of Sandboxes."""
    architectures: set[str] = set()
    try:
        while another := _another_architecture(cluster, placement, architectures):
            architectures.add(another)
    except Forbidden:
        raise NoPlatform(f"its platforms are the nodes', and this credential may not list nodes. {_WAY_OUT}") from None
    found = {f"linux/{architecture}" for architecture in architectures}
    others = ", ".join(sorted(found - set(PLATFORMS)))
    if not found & set(PLATFORMS):
        lack = f"jr2 does not run on {others}" if others else "no node can take a pod"
        raise NoPlatform(f"its platforms are the nodes', and {lack}. {_WAY_OUT}")
    warnings = [f"No image is built for the nodes of {others}, where jr2 does not run."] if others else []
    return sorted(found & set(PLATFORMS)), warnings


def _another_architecture(cluster: Cluster, placement: Object, known: set[str]) -> str:
    """The server leaves out the nodes of the known ones, which are nearly all."""
    selector, tolerations = placement.get("nodeSelector", {}), placement.get("tolerations", [])
    for node in cluster.scan("v1", "Node", labels=f"kubernetes.io/arch notin ({','.join(known)})" if known else ""):
        architecture: str = dig(node, "status", "nodeInfo", "architecture") or ""
        can_run = is_open(node, []) or (has_labels(node, selector) and is_open(node, tolerations))
        if can_run and architecture not in {"", *known}:
            return architecture
    return ""
