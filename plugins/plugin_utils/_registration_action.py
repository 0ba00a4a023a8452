"""The actions behind registration's modules. They never import gRPC."""

from __future__ import annotations

from typing import Any

from ..module_utils._core import variables as _variables
from ..module_utils._core.task import Task
from ..module_utils._upstream.source import is_remote
from ._action import OperationAction
from ._own_process import run_in_own_process
from ._role_action import RoleAction


class RecordAction(OperationAction):
    def _runs_in_worker(self) -> bool:
        return False

    def _run_module(self, task: Task) -> None:
        if self._is_local():
            self._find_sources(task.params.get("variables") or task.params)
        if super()._runs_in_worker():
            run_in_own_process(self.operation.load.__module__, task)
        else:
            super()._run_module(task)

    def _find_sources(self, settings: dict[str, Any]) -> None:
        for name in ("source", "substrate_source", "registration_ax_source"):
            location = settings.get(name)
            if location and isinstance(location, str) and not is_remote(location):
                settings[name] = str(self.find_path(location))


class RegistrationAction(RecordAction, RoleAction):
    def prepare(self, task: Task) -> None:
        super().prepare(task)
        self.warn_of_typos(task, "registration_", _variables.REGISTRATION_CONVERGE)
