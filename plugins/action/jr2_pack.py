from __future__ import annotations

from ..module_utils import _variables
from ..module_utils._task import Task
from ..modules.jr2_pack import OPERATION
from ..plugin_utils._role_action import RoleAction


class ActionModule(RoleAction):
    operation = OPERATION.preloaded()
    variable_names = _variables.JR2_PACK

    def prepare(self, task: Task) -> None:
        super().prepare(task)
        given = {name: task.params["variables"][name] for name in (*_variables.JR2_KIT, "jr2_pack_path")}
        task.params["controller"] = {name: str(self.find_path(str(path))) for name, path in given.items() if path}
