"""The `agentinfra_*` variables, which every role shares."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from .._core.inputs import Input
from .._core.task import Task
from .._core.variables import VARIABLES
from .apply.reconciler import Home, Reconciler
from .apply.review import Review, ReviewOptions
from .client.cluster import Cluster, connect
from .client.connection import BOUND_TO_A_SERVER
from .objects import Ref

CHECKS = VARIABLES["agentinfra_skip_checks"].choices


@dataclass(frozen=True)
class RunOptions:
    kubeconfig: Any = field(repr=False)
    context: str
    cluster_uid: str
    wait: bool
    timeout: int | None
    adopt: bool
    skip_checks: tuple[str, ...]
    purge: bool
    accepted_losses: tuple[str, ...]
    reviewing: ReviewOptions

    @classmethod
    def read(cls, variables: Input) -> RunOptions:
        kubeconfig = variables["agentinfra_kubeconfig"]
        return cls(
            kubeconfig=kubeconfig.value if isinstance(kubeconfig.value, dict) else kubeconfig.text(),
            context=variables["agentinfra_context"].text(),
            cluster_uid=variables["agentinfra_cluster_uid"].text(),
            wait=variables["agentinfra_wait"].flag(True),
            timeout=variables["agentinfra_timeout"].integer(minimum=1),
            adopt=variables["agentinfra_adopt"].flag(),
            skip_checks=tuple(map(_check, variables["agentinfra_skip_checks"].words())),
            purge=variables["agentinfra_purge"].flag(),
            accepted_losses=tuple(item.text(required=True) for item in variables["agentinfra_accept_loss"].words()),
            reviewing=ReviewOptions.read(variables),
        )

    def review(self, task: Task, cluster: Cluster, title: str) -> Review:
        """For a reconciler's `review`. The title follows "Plan for"."""
        return Review(task, cluster.client.access, title, self.reviewing)

    def reconciler(
        self, task: Task, cluster: Cluster, home: Home, keys: Mapping[Ref, tuple[str, ...]], **more: Any
    ) -> Reconciler:
        return Reconciler(task, cluster, home, self.timeout, accepted=self.accepted_losses, keys=keys, **more)

    def connect(self, task: Task) -> AbstractContextManager[Cluster]:
        """The variables win over connection options that reach the task from `module_defaults`."""
        named = {key: value for key, value in (("kubeconfig", self.kubeconfig), ("context", self.context)) if value}
        others = {key: value for key, value in task.params.items() if not (named and key in BOUND_TO_A_SERVER)}
        return connect(task, {**others, **named}, self.cluster_uid, self.timeout)


def _check(item: Input) -> str:
    """The shared prefix makes every component look like a near miss, so all are listed."""
    if isinstance(item.value, str) and item.value.startswith("substrate") and item.value not in CHECKS:
        components = ", ".join(name for name in CHECKS if name.startswith("substrate_"))
        item.complain(f"names no component of Substrate; the choices are {components}")
        return ""
    return item.choice(CHECKS)
