"""The action behind the roles' modules, which take the play's variables as their input."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from typing import Any, ClassVar

from ..module_utils._core.errors import Failure, refuse
from ..module_utils._core.task import Task
from ._action import OperationAction

_TYPO = 0.9


class RoleAction(OperationAction):
    # Only these are resolved, so a task that needs no secret needs no vault either.
    variable_names: ClassVar[tuple[str, ...]]

    def prepare(self, task: Task) -> None:
        found, problems = {}, []
        for name in self.variable_names:
            try:
                found[name] = self.resolved(name, self.variables.get(name))
            except Failure as failure:
                problems.append(str(failure))
        refuse("Variables cannot be read, so nothing was changed:", problems)
        kubeconfig = found.get("agentinfra_kubeconfig")
        if self._is_local() and isinstance(kubeconfig, str) and re.fullmatch(r"[^\n:{]+", kubeconfig):
            # A module's process starts in another folder than the worker.
            found["agentinfra_kubeconfig"] = str(self.find_path(kubeconfig))
        task.params["variables"] = {**found, **task.params["variables"]}

    def results_by_instance(self, task: Task, part: str, *keys: str) -> dict[str, Any]:
        """For `workflow_results`: these keys of the result, once the first of them is in it."""
        if keys[0] not in task.result:
            return {}
        return {part: {task.result["instance"]: {key: task.result.get(key) for key in keys}}}

    def warn_of_typos(self, task: Task, prefix: str | tuple[str, ...], known: Iterable[str]) -> None:
        """A play can have variables of its own with our prefix, so only a near miss is worth a word."""
        names = set(known)
        for name in self.variables:
            if name.startswith(prefix) and name not in names:
                close = difflib.get_close_matches(name, names, n=1, cutoff=_TYPO)
                if close and close[0] not in self.variables:
                    task.warn(f"{name} is not a variable of agentinfra.kube, and is ignored. Did you mean {close[0]}?")
