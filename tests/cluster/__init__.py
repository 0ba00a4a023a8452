"""Throwaway Kubernetes clusters made of the real programs. See docs/test-cluster.md."""

from .control_plane import ControlPlane
from .programs import program

__all__ = ["ControlPlane", "program"]
