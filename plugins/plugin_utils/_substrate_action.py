"""The action behind Substrate's modules. They use gRPC, so each runs in a process of its own."""

from __future__ import annotations

from ..module_utils import _variables
from ..module_utils._errors import Failure
from ..module_utils._task import Task
from ._registration_action import RecordAction
from ._role_action import RoleAction


class SubstrateAction(RecordAction, RoleAction):
    def prepare(self, task: Task) -> None:
        super().prepare(task)
        self.warn_of_typos(task, "substrate_", ("substrate_install", *_variables.SUBSTRATE_UPGRADE))
        variables = task.params["variables"]
        if given := variables.get("substrate_drain_tasks"):
            path = self.find_path(str(given))
            if not path.is_file():
                raise Failure(f"substrate_drain_tasks is {given}, and there is no such file. Nothing was changed.")
            variables["substrate_drain_tasks"] = str(path)
