"""A module's logic and its argument spec, ready to run in the worker or as a module."""

from __future__ import annotations

import base64
import contextlib
import json
import select
import socket
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .errors import Failure
from .specs import Spec
from .task import Task

_PACKED = "packed by the action"
_PACKAGES = {
    "yaml": "PyYAML",
    "dotenv": "python-dotenv",
    "socks": "PySocks",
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

    def run(self, task: Task) -> dict[str, Any]:
        def work(task: Task) -> None:
            with naming_missing_libraries():
                if task.params.get("refuse_only"):
                    _only_refusals(self.load(), task)
                else:
                    self.load()(task)

        return task.run(work)

    @property
    def spec_for_the_action(self) -> Spec:
        """Newer Ansible masks every text in a `no_log` option in all later output, down to `Secret` and `changed`."""
        return {
            name: {**option, "no_log": False} if _is_bulk(option) else option
            for name, option in self.argument_spec.items()
        }

    def module_arguments(self, params: dict[str, Any]) -> dict[str, Any]:
        """For the same reason, such an option reaches a module as one opaque text, which is all that gets masked."""
        given = {name: value for name, value in params.items() if name in self.argument_spec and value is not None}
        return {
            name: {_PACKED: base64.b64encode(json.dumps(value).encode()).decode()}
            if _is_bulk(self.argument_spec[name])
            else value
            for name, value in given.items()
        }

    def run_as_module(self) -> None:
        module = AnsibleModule(self.argument_spec, supports_check_mode=True)
        params = {
            name: json.loads(base64.b64decode(value[_PACKED]))
            if isinstance(value, dict) and _PACKED in value
            else value
            for name, value in module.params.items()
        }
        result = self.run(Task(params, module.check_mode, module._diff, abandoned=nobody_listens))
        # Results hold no secret, and Ansible would star out every name that happens to equal one.
        module.no_log_values.clear()
        for warning in result.pop("warnings", []):
            module.warn(warning)
        (module.fail_json if result.pop("failed", False) else module.exit_json)(**result, invocation={})


def nobody_listens() -> bool:
    """Whether whoever started this process has gone, and so has closed the other end of its output."""
    output = select.poll()
    output.register(1, select.POLLERR | select.POLLHUP)
    return bool(output.poll(0))


def _only_refusals(function: Callable[[Task], None], task: Task) -> None:
    """Check mode refuses whatever the real run would. Its plan and warnings are left for the real run to show."""
    trial = Task(task.params, check_mode=True, prompt=task.progress)
    if trial.run(function).get("failed"):
        task.result.update(trial.result, changed=False)
    else:
        task.result["msg"] = "Nothing would be refused."


def _is_bulk(option: dict[str, Any]) -> bool:
    return bool(option.get("no_log")) and option.get("type") in ("raw", "dict")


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
