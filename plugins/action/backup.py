from __future__ import annotations

from ..module_utils._core.inputs import Input
from ..module_utils._core.scope import read_parts
from ..module_utils._core.task import Task
from ..modules.backup import OPERATION
from ..plugin_utils._archive_action import ArchiveAction
from ..plugin_utils._jr2_action import IdentityAction
from ..plugin_utils._preload import preloaded, preloading

with preloading():
    from ..module_utils._jr2 import backup  # noqa: F401


class ActionModule(ArchiveAction, IdentityAction):
    operation = preloaded(OPERATION)
    verb = "backup"
    published = ("backup", ("path", "parts", "id", "created", "size", "jr2", "substrate"))

    def prepare(self, task: Task) -> None:
        super().prepare(task)
        if "jr2" in read_parts(Input(task.params["variables"]), "agentinfra_backup"):
            task.params["controller"] = self.find_in_config(task, "jr2_name", "jr2_kit_registry")
