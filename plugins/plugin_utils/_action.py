"""The action behind every module: it runs the module's function on the controller whenever that is safe.

Launching a module costs about fifteen times as much as an action.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._core.errors import Failure, refuse
from ..module_utils._core.operation import Operation, naming_missing_libraries
from ..module_utils._core.specs import CONNECTION_OPTIONS, expanded
from ..module_utils._core.task import Task
from . import _playbook
from ._kubeconfig import located
from ._own_process import run_in_own_process
from ._parsed import bounds_problem, key_warnings
from ._plain import plain

_LOCAL = ("local", "ansible.builtin.local", "ansible.legacy.local")
_REFUSED = "refused before templating"


class OperationAction(ActionBase):  # type: ignore[misc]
    operation: ClassVar[Operation]
    # For an operation that uses gRPC, which must never be imported in a forked worker.
    own_process: ClassVar[bool] = False
    _supports_async = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        self.variables = task_vars or {}
        task = Task({}, bool(self._task.check_mode), bool(self._task.diff), self._show, abandoned=_playbook.has_ended)
        result = task.run(self._run)
        for note in result.get("notes", []):
            self._show(note)
        if data := self.workflow_results(task):
            # As `set_stats` would, for AWX to hand to a workflow's next job.
            stats = {"agentinfra_results": {self.variables.get("inventory_hostname"): data}}
            result["ansible_stats"] = {"data": stats, "per_host": False, "aggregate": True}
        result["invocation"] = {}  # Or Ansible adds the task's arguments, and prints them under -vvv.
        return result

    @classmethod
    def finalize_task_arg(cls, name: str, value: Any, templar: Any, context: Any) -> Any:
        """ansible-core calls this from 2.19 on. If it raised, Ansible would print the playbook's nearby lines."""
        problem = bounds_problem(value, name, templar.available_variables)
        return {_REFUSED: problem} if problem else super().finalize_task_arg(name, value, templar, context)

    def prepare(self, task: Task) -> None:
        """Add to the parameters what only the controller has."""

    def workflow_results(self, task: Task) -> dict[str, Any]:
        """What of the result is worth keeping after the playbook ends."""
        return {}

    def send_files(self, task: Task) -> None:
        """Copy what `prepare` found to the host that runs the module."""

    def send_file(self, path: str) -> str:
        """Returns its path on that host, where it stays until the task ends."""
        folder = self._connection._shell.tmpdir or self._make_tmp_path()
        remote: str = self._connection._shell.join_path(folder, Path(path).name)
        self._transfer_file(path, remote)
        self._fixup_perms2((folder, remote))
        return remote

    def resolved(self, name: str, value: Any) -> Any:
        if problem := bounds_problem(value, name, self.variables):
            raise Failure(problem)
        try:
            return plain(self._templar.template(value), name)
        except (Failure, KeyboardInterrupt):
            raise
        except Exception as error:
            # Jinja's and Ansible's own messages quote the text, which can be a secret.
            said = str(getattr(error, "message", "") or error).partition("\n")[0].rpartition(": ")[2]
            if said.endswith("is undefined") or "has no attribute" in said or "ecrypt" in said:
                raise Failure(f"{name} cannot be resolved: {said}") from None
            raise Failure(
                f"{name} cannot be resolved: a template or lookup in it failed ({type(error).__name__}). "
                "A value that holds {{, {% or {# must be given as !vault, as !unsafe, or by a lookup."
            ) from None

    def _run(self, task: Task) -> None:
        refused = (
            value[_REFUSED] for value in self._task.args.values() if isinstance(value, dict) and _REFUSED in value
        )
        refuse("The input has mistakes, so nothing was changed:", refused)
        if not CONNECTION_OPTIONS:
            raise Failure(
                "The collection kubernetes.core is missing, and agentinfra.kube takes its connection options from it. "
                "Run `ansible-galaxy collection install kubernetes.core`, or `make setup` in a clone."
            )
        self._task.args = {name: plain(value, name) for name, value in self._task.args.items()}
        try:
            task.params = dict(self.validate_argument_spec(self.operation.spec_for_the_action)[1])
        except AnsibleError as error:
            raise Failure(str(error.message)) from None
        self._own_environment = dict(os.environ)
        with _environment(self._task_environment()), naming_missing_libraries():
            if self._is_local() and task.params.get("kubeconfig"):
                task.params["kubeconfig"] = located(self, task.params["kubeconfig"], Path, task.warn)
            self.prepare(task)
            for warning in key_warnings(task.params):
                task.warn(warning)
            self.perform(task)

    def perform(self, task: Task) -> None:
        needs_no_module = self._needs_no_module()
        if needs_no_module and not self.own_process:
            self.operation.run(task)
            return
        if self.own_process and self._is_local():
            self._find_sources(task.params.get("variables") or task.params)
        task.require_playbook()
        if needs_no_module:
            run_in_own_process(self.operation.load.__module__, task)
            return
        # Ansible gives the module the task's environment by itself, and ssh must not get it.
        with _environment(self._own_environment), _playbook.at_its_end(_playbook.end_worker):
            self._run_module(task)

    def _find_sources(self, settings: dict[str, Any]) -> None:
        from ..module_utils._upstream.source import is_remote

        for name in ("source", "substrate_source", "registration_ax_source"):
            location = settings.get(name)
            if location and isinstance(location, str) and not is_remote(location):
                settings[name] = str(self.find_path(location))

    def _needs_no_module(self) -> bool:
        interpreter = self.resolved("ansible_python_interpreter", self.variables.get("ansible_python_interpreter"))
        same_python = not interpreter or interpreter.startswith("auto") or interpreter == sys.executable
        elsewhere = self._connection.become or self._task.async_val
        return same_python and self._is_local() and not elsewhere

    def _is_local(self) -> bool:
        return self._connection.transport in _LOCAL

    def _run_module(self, task: Task) -> None:
        variables = dict(self.variables)
        if self._is_local():
            # The libraries were installed beside Ansible, and discovery would find the system's Python.
            variables.setdefault("ansible_python_interpreter", sys.executable)
        else:
            self.send_files(task)
        arguments = self.operation.module_arguments(task.params)
        background = bool(self._task.async_val)
        answer = self._execute_module(module_args=arguments, task_vars=variables, wrap_async=background)
        if not background:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        for key in ("warnings", "notes"):
            if earlier := task.result.get(key):
                answer[key] = [*earlier, *answer.get(key, [])]
        task.result.update(answer)

    def _task_environment(self) -> dict[str, str]:
        values, layers = dict(os.environ), self._task.environment or []
        for layer in layers if isinstance(layers, list) else [layers]:
            values |= {name: str(value) for name, value in (self.resolved("environment", layer) or {}).items()}
        return values

    def _show(self, line: str) -> None:
        if not self._task.no_log:
            Display().display(f"[{self.variables.get('inventory_hostname')}] {line}")

    def find_path(self, given: str) -> Path:
        """A relative path starts from the working directory, the playbook's folder or the inventory's."""
        path = expanded(given)
        bases = (Path.cwd(), *(Path(self.variables.get(name) or ".") for name in ("playbook_dir", "inventory_dir")))
        # `Path.exists` raises in a folder that this user may not enter, where `become` may.
        return next(filter(os.path.exists, (base / path for base in bases)), path).absolute()


@contextlib.contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    try:
        os.environ.clear()
        os.environ.update(values)
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
