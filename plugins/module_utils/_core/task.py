"""What an operation knows of the Ansible task that runs it, in the worker or as a module."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from .errors import Failure, after_changes
from .redaction import Redactor

# These keys of a result hold only words of our own, which later tasks and users' playbooks compare.
_NEVER_MASKED = frozenset(
    ("api_version", "kind", "layer", "outcome", "state", "server", "skipped_steps", "holder", "pending", "prunable")
) | {"supplied", "image_errands", "plan_digest", "approved"}


@dataclass
class Task:
    params: dict[str, Any]
    check_mode: bool = False
    diff_mode: bool = False
    progress: Callable[[str], None] = lambda _line: None
    # Filled as the work goes on, so that a failure still reports what was done before it.
    result: dict[str, Any] = field(default_factory=lambda: {"changed": False})
    # Whether the playbook has ended. Ansible's workers, and the modules that they run, outlive one that is killed.
    abandoned: Callable[[], bool] = lambda: False
    # For a line that a person must act on, such as a login's device code, where the progress is not shown.
    prompt: Callable[[str], None] | None = None
    _hidden: Redactor | None = None

    def require_playbook(self) -> None:
        if self.abandoned():
            raise Failure("The playbook has ended, so this task stopped. It is safe to run again.")

    def hide(self, values: Iterable[str]) -> None:
        """Mask these wherever they turn up in the progress or the result."""
        show = self.progress
        for value in values:
            if self._hidden is None:
                self._hidden = Redactor()
                self.progress = lambda line: show(self.shown(line))
            self._hidden.learn(value)

    def shown(self, value: Any) -> Any:
        if self._hidden is None:
            return value
        if isinstance(value, dict):
            return {key: item if key in _NEVER_MASKED else self.shown(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.shown(item) for item in value]
        return self._hidden.scrub(value) if isinstance(value, str) else value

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
        if self.result.get("failed") and self.result["changed"] and not self.check_mode:
            self.result["msg"] = after_changes(self.result.get("msg", ""))
        self.result.update(self.shown(self.result))
        return self.result
