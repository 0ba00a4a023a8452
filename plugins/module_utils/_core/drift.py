"""The `fail_on_change` module."""

from __future__ import annotations

from .errors import refuse
from .inputs import Input
from .plan_text import work_in
from .task import Task


def fail_on_change(task: Task) -> None:
    variables = Input(task.params["variables"])
    is_asked = variables["agentinfra_fail_on_change"].flag()
    variables.finish()
    if is_asked:
        plans = task.params["controller"].get("plans", [])
        refuse(
            "The cluster differs from the variables, and agentinfra_fail_on_change is set. A real run would do this:",
            (f"In {plan['title']}: {line}" for plan in plans for line in work_in(plan)),
        )
        task.result["msg"] = "Nothing would change."
