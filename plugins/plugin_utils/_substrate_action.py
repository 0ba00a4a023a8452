"""The action behind Substrate's modules. They use gRPC, so each runs in a process of its own."""

from __future__ import annotations

from typing import Any, ClassVar

from ..module_utils._core import variables as _variables
from ..module_utils._core.task import Task
from ._registration_action import RecordAction
from ._role_action import RoleAction


class SubstrateAction(RecordAction, RoleAction):
    # The name under which a workflow's next job finds the result, and the keys that it gets.
    published: ClassVar[tuple[str, tuple[str, ...]]]

    def prepare(self, task: Task) -> None:
        super().prepare(task)
        self.warn_of_typos(task, "substrate_", ("substrate_install", *_variables.SUBSTRATE_UPGRADE))

    def workflow_results(self, task: Task) -> dict[str, Any]:
        name, keys = self.published
        return {name: {key: task.result[key] for key in ("msg", *keys) if key in task.result}}
