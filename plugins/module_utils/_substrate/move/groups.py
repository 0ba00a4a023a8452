"""Which nodes are drained together. Each group costs a few listings of everything, so their number must not grow."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .planner import NodeState

# A group has one node in so many, rounded up, and no larger a share of the nodes that host any one pool.
_ONE_IN = 100


def groups(nodes: Sequence[NodeState]) -> Iterator[list[NodeState]]:
    """The unfinished nodes in the order of their turns. Those that are on their way come first, and alone."""
    waiting = sorted((node for node in nodes if node.unfinished), key=lambda node: node.name)
    first = [node for node in waiting if node.moving is not None]
    if not first and not any(node.wanted and not node.unfinished for node in nodes):
        first = waiting[:1]  # Until one node has shown that the version works.
    # "" stands for the whole cluster.
    kinds = {node.name: {"", *(pod.pool for pod in node.pods)} for node in nodes if node.wanted or node.unfinished}
    sizes = Counter(kind for each in kinds.values() for kind in each)
    group = first
    while waiting:
        room = {kind: math.ceil(size / _ONE_IN) for kind, size in sizes.items()}
        for node in () if group else waiting:
            if all(room[kind] for kind in kinds[node.name]):
                group.append(node)
                room.update({kind: room[kind] - 1 for kind in kinds[node.name]})
        yield group
        taken, group = {node.name for node in group}, []
        waiting = [node for node in waiting if node.name not in taken]
