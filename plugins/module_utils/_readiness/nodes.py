"""Whether nodes work."""

from __future__ import annotations

from collections.abc import Iterable

from .._core.errors import some
from .verdict import Object, condition


def is_up(node: Object | None) -> bool:
    return bool(node and condition(node, "Ready"))


def why_down(node: Object) -> str:
    said = condition(node, "Ready", "Unknown") or condition(node, "Ready", "False")
    return str(said.get("message", "it has not reported yet"))


def outage(nodes: Iterable[Object]) -> str:
    """A sentence that names the nodes which are down, or ""."""
    down = [f"{node['metadata']['name']} ({why_down(node).rstrip('.')})" for node in nodes if not is_up(node)]
    return f"These nodes are NotReady, which can be the cause: {some(down, 5)}." if down else ""
