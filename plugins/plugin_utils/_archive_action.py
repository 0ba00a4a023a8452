"""The action behind the modules that write or read a backup."""

from __future__ import annotations

from ..module_utils._core.specs import PRIVATE_AGE_KEY, is_a_path
from ..module_utils._core.task import Task
from ._role_action import RoleAction


class ArchiveAction(RoleAction):
    def prepare(self, task: Task) -> None:
        super().prepare(task)
        variables = task.params["variables"]
        for name in ("agentinfra_backup_path", "agentinfra_backup_identity"):
            text = variables.get(name)
            names_a_file = text and isinstance(text, str) and is_a_path(text) and not text.endswith("/")
            if names_a_file and self._is_local() and not PRIVATE_AGE_KEY.search(text):
                variables[name] = str(self.find_path(text))
