from __future__ import annotations

from typing import ClassVar

from ..module_utils._core import variables as _variables
from ..module_utils._core.errors import Failure
from ..module_utils._core.task import Task
from ..modules.substrate_move import OPERATION
from ..plugin_utils._substrate_action import SubstrateAction


class ActionModule(SubstrateAction):
    operation = OPERATION
    variable_names: ClassVar[tuple[str, ...]] = (*_variables.CONVERGE, *_variables.SUBSTRATE_UPGRADE)
    published = ("substrate_move", ("node_label", "records"))

    def prepare(self, task: Task) -> None:
        if task.params["direction"] == "rollback":  # It needs no vault.
            self.variable_names = (*_variables.CLUSTER, *_variables.SUBSTRATE_ROLLBACK)  # type: ignore[misc]
        super().prepare(task)
        variables = task.params["variables"]
        if given := variables.get("substrate_drain_tasks"):
            path = self.find_path(str(given))
            if not path.is_file():
                raise Failure(f"substrate_drain_tasks is {given}, and there is no such file. Nothing was changed.")
            variables["substrate_drain_tasks"] = str(path)
