from __future__ import annotations

from typing import Any

from ..module_utils._core.task import Task
from ..modules.jr2_status_info import OPERATION
from ..plugin_utils._jr2_action import IdentityAction
from ..plugin_utils._preload import preloaded


class ActionModule(IdentityAction):
    operation = preloaded(OPERATION)
    verb = "jr2 status"

    def prepare(self, task: Task) -> None:
        super().prepare(task)
        task.params["controller"] = self.find_in_config(task, "jr2_name", "jr2_operator_manage")

    def workflow_results(self, task: Task) -> dict[str, Any]:
        keys = ("ready", "components", "assembly", "version", "live_runs", "last_change")
        return self.results_by_instance(task, "jr2_status", *keys)
