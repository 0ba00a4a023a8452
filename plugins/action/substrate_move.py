from __future__ import annotations

from ..module_utils._core.errors import Failure
from ..module_utils._core.task import Task
from ..module_utils._core.variables import names_read_by
from ..modules.substrate_move import OPERATION
from ..plugin_utils._role_action import RoleAction


class ActionModule(RoleAction):
    operation = OPERATION
    own_process = True
    verb = "substrate upgrade"
    published = ("substrate_move", ("node_label", "records"))

    def variable_names(self, task: Task) -> tuple[str, ...]:
        # A rollback needs no vault.
        return names_read_by("substrate rollback" if task.params["direction"] == "rollback" else self.verb)

    def continues_a_run(self, task: Task) -> bool:
        return bool(task.params["drained"])

    def prepare(self, task: Task) -> None:
        super().prepare(task)
        variables = task.params["variables"]
        if self.continues_a_run(task) and (digest := self.variables.get("substrate_move", {}).get("plan_digest")):
            task.result["plan_digest"] = str(digest)  # This result takes the place of the one that had it.
        if given := variables.get("substrate_drain_tasks"):
            path = self.find_path(str(given))
            if not path.is_file():
                raise Failure(f"substrate_drain_tasks is {given}, and there is no such file. Nothing was changed.")
            variables["substrate_drain_tasks"] = str(path)
