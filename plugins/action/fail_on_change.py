from __future__ import annotations

from ..module_utils._core.task import Task
from ..modules.fail_on_change import OPERATION
from ..plugin_utils._role_action import RoleAction
from ..plugin_utils._run_plans import RunPlans


class ActionModule(RoleAction):
    operation = OPERATION

    def variable_names(self, task: Task) -> tuple[str, ...]:
        return ("agentinfra_fail_on_change",)

    def continues_a_run(self, task: Task) -> bool:
        return True

    def perform(self, task: Task) -> None:
        """Always on the controller, which has the plans."""
        task.params["controller"] = {"plans": RunPlans(self.variables["inventory_hostname"]).plans}
        self.operation.run(task)
