"""Writes each task's result as a line of JSON, for tests to read."""

import json
import os
from pathlib import Path

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "task_results"

    def v2_runner_on_ok(self, result):
        self._write(result, failed=False)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self._write(result, failed=True)

    def _write(self, result, failed):
        line = {"task": result._task.get_name(), "host": result._host.name, **result._result, "failed": failed}
        with Path(os.environ["TASK_RESULTS"]).open("a") as log:
            log.write(json.dumps(line, default=str) + "\n")
