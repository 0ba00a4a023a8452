"""The action behind the roles' modules, which take the play's variables as their input."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any, ClassVar

from ..module_utils._core.errors import Failure, after_changes, refuse
from ..module_utils._core.inputs import Input
from ..module_utils._core.plan_text import DIGEST_LINE, PAUSE, REVIEW, as_text
from ..module_utils._core.specs import expanded
from ..module_utils._core.task import Task
from ..module_utils._core.variables import OUTPUTS, Verb, names_read_by
from ._action import OperationAction
from ._kubeconfig import located
from ._run_plans import RunPlans
from ._unknown_names import CHOOSE_THE_CLUSTER, unknown_names


class RoleAction(OperationAction):
    verb: ClassVar[Verb]
    # The name under which a workflow's next job finds the result, and the keys that it gets.
    published: ClassVar[tuple[str, tuple[str, ...]] | None] = None

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        self._run_plans: RunPlans | None = None
        self._shown_digests: set[str] = set()
        result = super().run(tmp, task_vars)
        self._pass_on_plan(result)
        if result.get("failed") and not self._task.check_mode and self._follows_changes():
            result["msg"] = after_changes(result.get("msg", ""))
        return result

    def variable_names(self, task: Task) -> tuple[str, ...]:
        """Only these are resolved, so a task that needs no secret needs no vault either."""
        return names_read_by(self.verb)

    def continues_a_run(self, task: Task) -> bool:
        """Whether an earlier task has already warned of unknown names."""
        return False

    def prepare(self, task: Task) -> None:
        self._begin_plan(task)
        found, problems = {}, []
        for name in self.variable_names(task):
            try:
                found[name] = self.resolved(name, self.variables.get(name))
            except Failure as failure:
                problems.append(str(failure))
        refuse("Variables cannot be read, so nothing was changed:", problems)
        variables = task.params["variables"] = {**found, **self._awx_job(), **task.params["variables"]}
        if self._is_local() and (kubeconfig := variables.get("agentinfra_kubeconfig")):
            variables["agentinfra_kubeconfig"] = located(self, kubeconfig, self.find_path, task.warn)
        self._judge_unknown_names(task)

    def perform(self, task: Task) -> None:
        """A module prints nothing until it ends. So one with work to do returns its plan first, and is run again."""
        if not (self._needs_no_module() or task.check_mode or self._task.async_val or self._shown_digests):
            before, controller = copy.deepcopy(task.result), task.params["controller"]
            task.params["controller"] = {**copy.deepcopy(controller), PAUSE: True}
            super().perform(task)
            task.params["controller"] = controller
            if PAUSE not in task.result:
                return
            task.progress(as_text(task.result[REVIEW]))
            task.result.clear()
            task.result.update(before)
        super().perform(task)

    def workflow_results(self, task: Task) -> dict[str, Any]:
        if self.published is None or task.params.get("refuse_only"):
            return {}
        name, keys = self.published
        return {name: {key: task.result[key] for key in ("msg", "plan_digest", *keys) if key in task.result}}

    def results_by_instance(self, task: Task, part: str, *keys: str) -> dict[str, Any]:
        """For `workflow_results`: these keys of the result, once the first of them is in it."""
        if keys[0] not in task.result:
            return {}
        return {part: {task.result["instance"]: {key: task.result.get(key) for key in keys}}}

    def _begin_plan(self, task: Task) -> None:
        names = ("agentinfra_plan_path", "agentinfra_fail_on_change")
        if names[0] not in self.variable_names(task) or self.continues_a_run(task):
            return
        given = {name: self.resolved(name, self.variables.get(name)) for name in names}
        variables = Input({**given, **task.params["variables"]})
        folder, fails_on_change = variables[names[0]].text(), variables[names[1]].flag()
        if folder or fails_on_change:
            plans = RunPlans(self.variables["inventory_hostname"], expanded(folder) if folder else None)
            plans.begin()
            self._run_plans = plans

    def _pass_on_plan(self, result: dict[str, Any]) -> None:
        if plan := result.pop(REVIEW, None):
            self._show(as_text(plan))
            # Ansible joins the lists of all tasks and hosts, so an AWX workflow gets every digest in one.
            stats = result.setdefault("ansible_stats", {"data": {}, "per_host": False, "aggregate": True})
            stats["data"]["agentinfra_plan_digests"] = [plan["plan_digest"]]
        try:
            if self._run_plans:
                self._run_plans.end(plan, succeeded=not (result.get("failed") or self._task.async_val))
        except Failure as failure:
            result.update(failed=True, msg=f"{result.get('msg', '')}\n{failure}".strip())

    def _show(self, line: str) -> None:
        """A plan is shown once, however many passes make it."""
        digest = line.partition(f"\n{DIGEST_LINE}")[2]
        if digest not in self._shown_digests:
            super()._show(line)
        self._shown_digests |= {digest} - {""}

    def _judge_unknown_names(self, task: Task) -> None:
        reaches_a_cluster = "agentinfra_context" in self.variable_names(task)
        problems = []
        for name, meant in unknown_names(self.variables).items():
            if reaches_a_cluster and meant in CHOOSE_THE_CLUSTER and self._is_unset(task, meant):
                problems.append(
                    f"{name} is not a variable of agentinfra.kube. Did you mean {meant}? "
                    f"If {name} is your own, rename it or set {meant} too."
                )
            elif not self.continues_a_run(task) and not task.params.get("refuse_only"):
                advice = f" Did you mean {meant}?" if meant else ""
                task.warn(f"{name} is not a variable of agentinfra.kube, and is ignored.{advice}")
        refuse("This run could reach the wrong cluster, so nothing was changed:", problems)

    def _awx_job(self) -> dict[str, str]:
        """For the record of who made a change. They are not templated, so that no name can fail a run."""
        given = {name: self.variables.get(name) for name in ("awx_job_id", "awx_user_name")}
        found = {name: f"{value}" for name, value in given.items() if isinstance(value, str | int)}
        return found if "awx_job_id" in found else {}

    def _follows_changes(self) -> bool:
        """Whether an earlier role of the playbook has changed something."""
        results = (self.variables.get(name) for name in OUTPUTS)
        return any(isinstance(each, Mapping) and (each.get("any_changed") or each.get("changed")) for each in results)

    def _is_unset(self, task: Task, name: str) -> bool:
        return self.resolved(name, task.params["variables"].get(name, self.variables.get(name))) in (None, "", {})
