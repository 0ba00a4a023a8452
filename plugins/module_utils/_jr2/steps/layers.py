"""The layers of an Instance, in the order in which they converge.

The role's `layers.yml` is generated from this table, and the driver in `converge.py` knows the layers only by it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from ..._core.losses import Loss
from ..._kube.apply.outline import Outline
from ..._kube.apply.plan import Wanted
from ..guards import losses
from ..live.home import FOUNDATION
from ..render import effector, foundation, held_pki, instance_harness, operator, orchestrator, priority_classes
from ..render.context import Context
from . import preflight, publishing, put_back, rollout, workload_hooks
from .instance_plan import InstancePlan
from .layer_run import LayerRun, Work

Hook = Callable[[LayerRun, InstancePlan], None]


def _nothing(_run: LayerRun, _plan: InstancePlan) -> None:
    pass


@dataclass(frozen=True)
class Layer:
    # A layer with no objects of its own only acts.
    render: Callable[[Context], list[Wanted]] = lambda _context: []
    # These must be up to date first: a new digest over an old Secret would never roll again.
    depends_on: tuple[str, ...] = ()
    losses: Callable[[Context], Iterable[Loss]] = lambda _context: ()
    # For the inventory. One that is "" is removed.
    notes: Callable[[Context], Mapping[str, str]] = lambda _context: {}
    # Under the lock, before the first write of a whole run, or of a layer that runs alone.
    before_run: Hook = _nothing
    # Only when the layer runs without the others.
    when_alone: Hook = _nothing
    before_write: Hook = _nothing
    after_write: Hook = _nothing
    work: Callable[[LayerRun, InstancePlan, str], Work] = rollout.work
    # Does what `work` found, or in check mode says so. It runs after a write too.
    act: Callable[[LayerRun, InstancePlan, str], None] = rollout.await_workloads
    # Adds to the plan's outline what `work` found. It must say the same in check mode.
    announce: Callable[[LayerRun, InstancePlan, Outline], None] = lambda _run, _plan, _outline: None
    needs_kit: bool = True
    needs_assembly: bool = False
    needs_images: bool = False
    # Its objects change with the Workflows, so a refused publish puts them back.
    follows_workflows: bool = False


_BELOW_WORKLOADS = ("priority_classes", "held_pki", "orchestrator")
LAYERS = {
    FOUNDATION: Layer(foundation.render, losses=losses.of_keys),
    "priority_classes": Layer(priority_classes.render, needs_kit=False),
    "provider_preflight": Layer(
        depends_on=("priority_classes",), work=preflight.work, act=preflight.act, announce=preflight.announce
    ),
    "operator": Layer(operator.render, ("priority_classes",)),
    "held_pki": Layer(held_pki.render, losses=losses.of_ca, needs_kit=False, follows_workflows=True),
    "orchestrator": Layer(
        orchestrator.render,
        ("priority_classes", "operator", "held_pki"),
        losses=losses.of_state,
        notes=workload_hooks.orchestrator_notes,
        when_alone=preflight.warn_of_unchecked_keys,
        before_write=workload_hooks.before_orchestrator,
        after_write=workload_hooks.show_deploy_keys,
        needs_images=True,
        follows_workflows=True,
    ),
    "instance_harness": Layer(
        instance_harness.render,
        _BELOW_WORKLOADS,
        losses=losses.of_conversations,
        notes=workload_hooks.harness_notes,
        before_write=workload_hooks.remove_old_harness,
        follows_workflows=True,
    ),
    "effector": Layer(effector.render, _BELOW_WORKLOADS, follows_workflows=True),
    "assembly": Layer(
        depends_on=("orchestrator",),
        before_run=put_back.remember,
        work=publishing.work,
        act=publishing.act,
        announce=publishing.announce,
        needs_assembly=True,
    ),
}
# Those that are roles. The foundation is written by whichever step comes first.
ROLE_LAYERS = tuple(name for name in LAYERS if name != FOUNDATION)
# An Orchestrator before 0.5 reads git tokens from the foundation, which therefore waits for this layer.
REPLACES_OLD_TOKENS = "orchestrator"
