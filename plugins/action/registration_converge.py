from __future__ import annotations

from typing import Any

from ..module_utils._core.task import Task
from ..modules.registration_converge import OPERATION
from ..plugin_utils._role_action import RoleAction


class ActionModule(RoleAction):
    operation = OPERATION
    own_process = True
    verb = "registration converge"
    published = ("registration", ("records", "readiness", "undone", "kept"))

    def workflow_results(self, task: Task) -> dict[str, Any]:
        return {} if task.params.get("step") == "check" else super().workflow_results(task)
