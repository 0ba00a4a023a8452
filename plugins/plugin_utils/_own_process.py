"""Runs an operation in a fresh interpreter on the controller, for gRPC, which does not survive a fork.

Unlike a module, it shows its progress, starts sooner, and gets its parameters by a pipe whatever `pipelining` says.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import subprocess
import sys
import tempfile
import threading
from typing import IO, cast

from ..module_utils._core.errors import Failure
from ..module_utils._core.operation import nobody_listens
from ..module_utils._core.task import Task
from ._playbook import at_its_end

# The parent's search path finds Ansible, and the folders before it find this collection and kubernetes.core.
_START = "import importlib, json, sys; sys.path[:] = json.loads(input()); importlib.import_module(sys.argv[1]).serve()"


def run_in_own_process(module: str, task: Task) -> None:
    """`module` is the full Python name of a module that has an `OPERATION`."""
    from ansible_collections.kubernetes.core.plugins.module_utils import args_common

    collections = [file.rpartition("/ansible_collections/")[0] for file in (__file__, args_common.__file__)]
    order = {"module": module, "params": task.params, "check_mode": task.check_mode, "diff_mode": task.diff_mode}
    lines = (json.dumps([*collections, *sys.path]), json.dumps({**order, "result": task.result}), "")
    command, pipe = [sys.executable, "-P", "-c", _START, __name__], subprocess.PIPE
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, text=True) as child,
        at_its_end(child.kill),
    ):
        orders, answers = cast("IO[str]", child.stdin), cast("IO[str]", child.stdout)
        try:
            with contextlib.suppress(BrokenPipeError), orders:
                orders.write("\n".join(lines))
            for line in answers:
                said = json.loads(line)
                if "result" in said:
                    task.result.update(said["result"])
                    return
                task.progress(said["progress"])
            status = child.wait()
        finally:
            child.kill()
        errors.seek(0)
        trace = errors.read().decode(errors="replace")[-4000:]
    raise Failure(f"The process for {module.rpartition('.')[2]} ended with the status {status}.\n{trace}".strip())


def serve() -> None:
    order, answers, mutex = json.loads(input()), sys.stdout, threading.Lock()
    sys.stdout = sys.stderr

    def say(**what: object) -> None:
        with mutex:
            print(json.dumps(what), file=answers, flush=True)

    operation = importlib.import_module(order.pop("module")).OPERATION
    say(result=operation.run(Task(**order, progress=lambda line: say(progress=line), abandoned=nobody_listens)))
