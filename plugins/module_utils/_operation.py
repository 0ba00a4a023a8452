"""A module's logic and its argument spec, ready to run in the worker or as a module."""

from __future__ import annotations

import contextlib
import socket
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ._errors import Failure
from ._specs import Spec
from ._task import Task

_PACKAGES = {
    "yaml": "PyYAML",
    "websocket": "websocket-client",
    "grpc": "grpcio",
    "grpc_reflection": "grpcio-reflection",
    "grpc_tools": "grpcio-tools",
    "google": "protobuf",
}


@dataclass(frozen=True)
class Operation:
    argument_spec: Spec
    # Imports the function. Until it is called, no third-party library is needed.
    load: Callable[[], Callable[[Task], None]]

    def preloaded(self) -> Operation:
        """Import now, before Ansible forks, so that no task pays for it. A missing library is reported by `run`."""
        with contextlib.suppress(ImportError):
            self.load()
        return self

    def run(self, task: Task) -> dict[str, Any]:
        def work(task: Task) -> None:
            with naming_missing_libraries():
                self.load()(task)

        return task.run(work)

    def run_as_module(self) -> None:
        module = AnsibleModule(self.argument_spec, supports_check_mode=True)
        result = self.run(Task(module.params, module.check_mode, module._diff))
        # Results hold no secret, and Ansible would star out every name that happens to equal one.
        module.no_log_values.clear()
        for warning in result.pop("warnings", []):
            module.warn(warning)
        (module.fail_json if result.pop("failed", False) else module.exit_json)(**result, invocation={})


@contextlib.contextmanager
def naming_missing_libraries() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        raise Failure(
            f"The Python library {_PACKAGES.get(module, module)} is missing from {sys.executable} on "
            f"{socket.gethostname()}. Install the collection's requirements.txt with that interpreter."
        ) from None
