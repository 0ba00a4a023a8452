from __future__ import annotations

from functools import partial
from typing import Any

from ..module_utils._core.task import Task
from ..modules.jr2_converge import OPERATION
from ..plugin_utils._preload import preloaded, preloading
from ..plugin_utils._role_action import RoleAction

with preloading():
    from ..module_utils._jr2.images import two_passes  # noqa: F401
    from ..module_utils._jr2.inputs import controller  # noqa: F401


class ActionModule(RoleAction):
    operation = preloaded(OPERATION)
    verb = "jr2 converge"

    def continues_a_run(self, task: Task) -> bool:
        return task.params["step"] != "plan" and bool(task.params["run"])

    def prepare(self, task: Task) -> None:
        from ..module_utils._jr2.converge import finish_has_work
        from ..module_utils._jr2.inputs.controller import Controller

        step, run = task.params["step"], task.params["run"]
        if step == "finish" and not finish_has_work(run):
            return
        super().prepare(task)
        if self.variables.get("ansible_skip_tags") or "all" not in self.variables.get("ansible_run_tags", ()):
            task.params["may_finish"] = False
        task.params["controller"] = Controller(task.params["variables"], self.find_path).for_converge(
            step, alone=not run
        )
        task.params["variables"].pop("jr2_env")  # What the config made of it is all that the module needs.
        task.hide(task.params["controller"]["hidden"])

    def perform(self, task: Task) -> None:
        from ..module_utils._jr2.images.two_passes import run_with_images

        run_with_images(task, partial(super().perform, task))

    def send_files(self, task: Task) -> None:
        if task.params["step"] == "assembly" and (assembly := task.params["controller"].get("assembly")):
            assembly["archive"] = self.send_file(assembly["archive"])

    def workflow_results(self, task: Task) -> dict[str, Any]:
        return self.results_by_instance(
            task,
            "jr2",
            "any_changed",
            "msg",
            "server",
            "assembly",
            "orchestrator",
            "deploy_keys",
            "skipped_steps",
            "built_images",
            "losses",
            "plan_digest",
        )
