from __future__ import annotations

from typing import Any

from ..module_utils._core.inputs import Input
from ..module_utils._core.task import Task
from ..modules.jr2_teardown import OPERATION
from ..plugin_utils._jr2_action import IdentityAction
from ..plugin_utils._preload import preloaded


class ActionModule(IdentityAction):
    operation = preloaded(OPERATION)
    verb = "jr2 teardown"

    def prepare(self, task: Task) -> None:
        from ..module_utils._jr2.inputs.controller import Controller

        super().prepare(task)
        variables = task.params["variables"]
        parts = [part.value for part in Input(variables)["agentinfra_teardown"].words()]
        found = self.find_in_config(task, *(["jr2_name"] if "jr2" in parts else []))
        if "operator" in parts:
            kit = Controller(variables, self.find_path).kit()
            found |= {"kit": kit.get("kit"), "problems": [*found["problems"], *kit["problems"]]}
        task.params["controller"] = found

    def workflow_results(self, task: Task) -> dict[str, Any]:
        return self.results_by_instance(task, "jr2_teardown", "kept", "msg", "plan_digest")
