"""The layers of an Instance, in the order in which they converge."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..._kube.apply.plan import Wanted
from ..render import effector, foundation, held_pki, instance_harness, operator, orchestrator, priority_classes
from ..render.context import Context

FOUNDATION = "instance"


@dataclass(frozen=True)
class Layer:
    # A layer with no objects of its own only acts.
    render: Callable[[Context], list[Wanted]] = lambda _context: []
    # These must be up to date first: a new digest over an old Secret would never roll again.
    depends_on: tuple[str, ...] = ()


_BELOW_WORKLOADS = ("priority_classes", "held_pki", "orchestrator")
LAYERS = {
    FOUNDATION: Layer(foundation.render),
    "priority_classes": Layer(priority_classes.render),
    "provider_preflight": Layer(depends_on=("priority_classes",)),
    "operator": Layer(operator.render, ("priority_classes",)),
    "held_pki": Layer(held_pki.render),
    "orchestrator": Layer(orchestrator.render, ("priority_classes", "operator", "held_pki")),
    "instance_harness": Layer(instance_harness.render, _BELOW_WORKLOADS),
    "effector": Layer(effector.render, _BELOW_WORKLOADS),
    "assembly": Layer(depends_on=("orchestrator",)),
}
