"""Throwaway Kubernetes clusters made of the real programs. See docs/dev/test-cluster.md."""

from .control_plane import ControlPlane
from .node_cluster import NodeCluster
from .programs import program
from .requirements import why_no_nodes

__all__ = ["ControlPlane", "NodeCluster", "program", "why_no_nodes"]
