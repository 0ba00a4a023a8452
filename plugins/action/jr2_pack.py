from __future__ import annotations

from ..module_utils._core.task import Task
from ..modules.jr2_pack import OPERATION
from ..plugin_utils._preload import preloaded
from ..plugin_utils._role_action import RoleAction


class ActionModule(RoleAction):
    operation = preloaded(OPERATION)
    verb = "jr2 pack"

    def prepare(self, task: Task) -> None:
        from ..module_utils._jr2.inputs.controller import Controller

        super().prepare(task)
        task.params["controller"] = Controller(task.params["variables"], self.find_path).for_pack()
