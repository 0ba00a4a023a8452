"""Imports an operation's code before Ansible forks, so that no task pays for it."""

from __future__ import annotations

import contextlib
import gc
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader

from ..module_utils._core.operation import Operation

_OURS = f"{__name__.rpartition('.plugin_utils.')[0]}.module_utils."


class _WithBytecode:
    """Ansible's finder compiles a collection afresh on every run. Python's own loader keeps the bytecode."""

    def find_spec(self, name: str, path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        if not (name.startswith(_OURS) and path):
            return None
        return FileFinder(path[0], (SourceFileLoader, [".py"])).find_spec(name)


@contextlib.contextmanager
def preloading() -> Iterator[None]:
    """A missing library is passed over here, and reported when the operation runs."""
    finder, collects = _WithBytecode(), gc.isenabled()
    sys.meta_path.insert(0, finder)
    gc.disable()  # Imports leave no garbage, yet set off collections of all that Ansible holds.
    try:
        with contextlib.suppress(ImportError):
            yield
    finally:
        sys.meta_path.remove(finder)
        gc.freeze()  # Or each worker's first collection copies the memory that it shares with the playbook.
        if collects:
            gc.enable()


def preloaded(operation: Operation) -> Operation:
    with preloading():
        operation.load()
    return operation
