from __future__ import annotations

from typing import Any

from ..module_utils._core.task import Task
from ..modules.jr2_restore import OPERATION
from ..plugin_utils._archive_action import ArchiveAction
from ..plugin_utils._jr2_action import IdentityAction
from ..plugin_utils._preload import preloaded


class ActionModule(ArchiveAction, IdentityAction):
    operation = preloaded(OPERATION)
    verb = "jr2 restore"

    def prepare(self, task: Task) -> None:
        super().prepare(task)
        task.params["controller"] = self.find_in_config(task, "jr2_name", "jr2_kit_registry")

    def workflow_results(self, task: Task) -> dict[str, Any]:
        return self.results_by_instance(task, "jr2_restore", "backup", "missing", "msg")
