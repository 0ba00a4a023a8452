from __future__ import annotations

import contextlib
from typing import Any

from ..module_utils import _variables
from ..module_utils._task import Task
from ..modules.jr2_converge import OPERATION
from ..plugin_utils._role_action import RoleAction

# Before the fork, like the operation itself.
with contextlib.suppress(ImportError):
    from ..module_utils._jr2 import controller  # noqa: F401


class ActionModule(RoleAction):
    operation = OPERATION.preloaded()
    variable_names = (*_variables.CONVERGE, *_variables.JR2_CONVERGE)

    def prepare(self, task: Task) -> None:
        from ..module_utils._jr2.controller import Controller

        step, run = task.params["step"], task.params["run"]
        if step == "finish" and not (run.get("locked") or run.get("prunable")):
            return
        super().prepare(task)
        if step == "plan" or not run:
            others = (*_variables.TEARDOWN, *_variables.JR2_TEARDOWN, *_variables.JR2_PACK, *_variables.JR2_KIT_PUSH)
            self.warn_of_typos(task, ("jr2_", "agentinfra_"), (*self.variable_names, *others))
        task.params["controller"] = Controller(task.params["variables"], self.find_path).for_converge(step)

    def send_files(self, task: Task) -> None:
        if task.params["step"] == "assembly" and (assembly := task.params["controller"].get("assembly")):
            assembly["archive"] = self.send_file(assembly["archive"])

    def workflow_results(self, task: Task) -> dict[str, Any]:
        return self.results_by_instance(
            task, "jr2", "any_changed", "msg", "server", "assembly", "deploy_keys", "skipped_steps"
        )
