"""What an operation knows of the Ansible task that runs it, in the worker or as a module."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ._errors import Failure


@dataclass
class Task:
    params: dict[str, Any]
    check_mode: bool = False
    diff_mode: bool = False
    progress: Callable[[str], None] = lambda _line: None
    # Filled as the work goes on, so that a failure still reports what was done before it.
    result: dict[str, Any] = field(default_factory=lambda: {"changed": False})

    def warn(self, message: str) -> None:
        warnings = self.result.setdefault("warnings", [])
        if message not in warnings:
            warnings.append(message)

    def note(self, message: str) -> None:
        """Tell the user something that is no cause for worry."""
        notes = self.result.setdefault("notes", [])
        if message not in notes:
            notes.append(message)

    def run(self, operation: Callable[[Task], None]) -> dict[str, Any]:
        try:
            operation(self)
        except Failure as failure:
            self.result.update(failed=True, msg=str(failure))
        return self.result
