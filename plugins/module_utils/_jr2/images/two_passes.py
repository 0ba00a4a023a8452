"""The controller's side of a converge step: it runs the errands that a plan has for it, and has it plan again."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from ..._core.task import Task
from ..inputs.request import InstanceRequest
from .errands import RESULT_KEY, Errands


def run_with_images(task: Task, run_step: Callable[[], object]) -> None:
    before = copy.deepcopy(task.result)
    run_step()
    if errands := task.result.get(RESULT_KEY):
        from .supply import supply  # Most runs have no errand, and need not load the builders.

        warnings = task.result.get("warnings", [])
        task.result.clear()
        task.result.update(before, warnings=warnings)
        controller = task.params["controller"]
        settings = InstanceRequest.read(task.params["variables"], controller).settings.image_settings
        archive = Path(controller.get("archive") or "")
        controller["supplied"] = asdict(supply(task, settings, Errands(**errands), archive))
        run_step()
