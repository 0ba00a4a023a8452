"""The platforms to build for, from the nodes on which jr2 could run a pod."""

from __future__ import annotations

from ..._core.errors import Failure
from ..._kube.checks import has_labels, is_open
from ..._kube.client.cluster import Cluster
from ..._kube.objects import Object, dig
from .catalog import PLATFORMS

_WAY_OUT = "Set jr2_platforms, such as [linux/amd64]"


class NoPlatform(Failure):
    """Its message is a clause, for a refusal that names a context."""


def node_platforms(cluster: Cluster, placement: Object) -> tuple[list[str], list[str]]:
    """With the warnings. `placement` is that of Sandboxes."""
    nodes = cluster.find_if_allowed("v1", "Node")
    if nodes is None:
        raise NoPlatform(f"it is built for the nodes' platforms, and this credential may not list nodes. {_WAY_OUT}")
    found = {
        f"linux/{architecture}"
        for node in nodes
        if is_open(node, [])
        or (has_labels(node, placement.get("nodeSelector", {})) and is_open(node, placement.get("tolerations", [])))
        if (architecture := dig(node, "status", "nodeInfo", "architecture"))
    }
    others = ", ".join(sorted(found - set(PLATFORMS)))
    if not found & set(PLATFORMS):
        lack = f"jr2 does not run on {others}" if others else "no node can take a pod"
        raise NoPlatform(f"it is built for the nodes' platforms, and {lack}. {_WAY_OUT}")
    warnings = [f"No image is built for the nodes of {others}, where jr2 does not run."] if others else []
    return sorted(found & set(PLATFORMS)), warnings
