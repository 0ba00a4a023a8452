"""The action behind the jr2 modules that need only an Instance's name, and so should need no vault."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._core.errors import Failure
from ..module_utils._core.task import Task
from ..module_utils._core.variables import JR2_CONFIG
from ._role_action import RoleAction


class IdentityAction(RoleAction):
    def find_in_config(self, task: Task, *wanted: str) -> dict[str, Any]:
        """What the controller finds of the config's counterparts of these variables, where they are unset."""
        variables = task.params["variables"]
        if all(variables.get(name) not in (None, "") for name in wanted):
            return {"problems": []}
        try:
            environment, unknown = self._environment_so_far()
            sources = {name: self.resolved(name, self.variables.get(name)) for name in JR2_CONFIG}
        except Failure as failure:
            if not variables.get("jr2_name"):
                raise
            return {"problems": [], "warnings": [f"jr2.config.ts was not read: {failure}"]}
        from ..module_utils._jr2.inputs.controller import Controller

        found = {**sources, "jr2_env": environment, **variables}
        return Controller(found, self.find_path).for_identity(wanted, unknown)

    def _environment_so_far(self) -> tuple[Any, list[str]]:
        """With the names of the entries that cannot be resolved."""
        raw = self.variables.get("jr2_env")
        if not isinstance(raw, Mapping):
            return self.resolved("jr2_env", raw), []
        values, unknown = {}, []
        for name in raw:
            try:
                values[str(name)] = self.resolved("jr2_env", raw[name])
            except Failure:
                unknown.append(str(name))
        return values, unknown
