"""The `backup` module: one archive, with a part from each platform."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from .._archive.request import BackupRequest
from .._archive.writer import ArchiveWriter, require_room, writing
from .._core.inputs import Input
from .._core.task import Task
from .._kube.client.cluster import Cluster
from .._kube.run_options import RunOptions

Save = Callable[[ArchiveWriter], dict[str, Any]]
Prepare = Callable[[Task, Cluster, RunOptions, Input], contextlib.AbstractContextManager[Save]]


def backup(task: Task) -> None:
    variables = Input(task.params["variables"])
    options, request = RunOptions.read(variables), BackupRequest.read(variables)
    variables.finish()
    require_room(request.path)
    # Two backups take the locks in the same order.
    parts = sorted(request.parts)
    task.result.update(path=str(request.path), parts=parts)
    with options.connect(task) as cluster, contextlib.ExitStack() as locks:
        savers = {part: locks.enter_context(_prepare(part)(task, cluster, options, variables)) for part in parts}
        if task.check_mode:
            task.result.update(changed=True, msg=f"Would back up {' and '.join(parts)} to {request.path}.")
            return
        with writing(request.path, request.recipients, parts, task.require_playbook) as archive:
            saved = {part: save(archive) for part, save in savers.items()}
    size = request.path.stat().st_size
    message = f"Backed up {' and '.join(parts)} to {request.path} ({size / 1e6:.1f} MB, backup {archive.id})."
    task.result.update(saved, changed=True, id=archive.id, created=archive.created, size=size, msg=message)
    task.note(message)


def _prepare(part: str) -> Prepare:
    """Each is imported only when it is asked for, since jr2 must work without Substrate's libraries."""
    if part == "jr2":
        from .._jr2.backup import prepare as jr2

        return jr2
    from .._substrate.backup import prepare as substrate

    return substrate
