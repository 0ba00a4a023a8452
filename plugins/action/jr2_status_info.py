from __future__ import annotations

from typing import Any

from ..module_utils import _variables
from ..module_utils._task import Task
from ..modules.jr2_status_info import OPERATION
from ..plugin_utils._role_action import RoleAction


class ActionModule(RoleAction):
    operation = OPERATION.preloaded()
    variable_names = (*_variables.CLUSTER, *_variables.JR2_IDENTITY, "jr2_operator_manage")

    def workflow_results(self, task: Task) -> dict[str, Any]:
        return self.results_by_instance(task, "jr2_status", "ready", "components", "assembly")
