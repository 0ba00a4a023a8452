"""What a layer's hooks are given, and what one task of a run hands to the next."""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass, field

from ..._core.task import Task
from ..._kube.apply.reconciler import Baton, Reconciler
from ..._kube.client.cluster import Cluster
from ..._kube.objects import Object
from ..inputs.request import InstanceRequest
from .instance_plan import InstancePlan


class Work(enum.Enum):
    """What a layer has to do besides writing its objects."""

    NONE = enum.auto()
    # Something to wait for, or to look at again. It takes no lock.
    WATCH = enum.auto()
    DEED = enum.auto()


@dataclass
class Handover:
    """It travels in the result's `run`, so it holds no secret."""

    baton: Baton = field(default_factory=Baton)
    pending: list[str] = field(default_factory=list)
    # Only these are pruned, so a layer that was skipped by its tag loses nothing.
    prunable: list[str] = field(default_factory=list)
    changed: bool = False
    # What the first step learnt of the Sandbox images, so that no other asks or builds again.
    supplied: Object = field(default_factory=dict)
    # What the last step returns.
    summary: Object = field(
        default_factory=lambda: {
            "changes": [],
            "losses": [],
            "skipped_steps": [],
            "deploy_keys": {},
            "assembly": None,
            "built_images": [],
        }
    )

    @classmethod
    def read(cls, handed: Object) -> Handover:
        return cls(**{**handed, "baton": Baton(**handed.get("baton", {}))})


@dataclass(frozen=True)
class LayerRun:
    task: Task
    cluster: Cluster
    reconciler: Reconciler
    request: InstanceRequest
    handover: Handover
    plan_every_layer: Callable[[], InstancePlan]

    def skips_for_want_of_pods(self, layer: str) -> bool:
        skipped = self.handover.summary["skipped_steps"]
        if not self.request.options.wait and layer not in skipped:
            skipped.append(layer)
            self.task.note(f"Skipped {layer}: it needs a running pod, and agentinfra_wait is off.")
        return not self.request.options.wait
