"""Imports an operation's code before Ansible forks, so that no task pays for it."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterator

from ..module_utils._core.operation import Operation


@contextlib.contextmanager
def preloading() -> Iterator[None]:
    """A missing library is passed over here, and reported when the operation runs."""
    collects = gc.isenabled()
    gc.disable()  # Imports leave no garbage, yet set off collections of all that Ansible holds.
    try:
        with contextlib.suppress(ImportError):
            yield
    finally:
        gc.freeze()  # Or each worker's first collection copies the memory that it shares with the playbook.
        if collects:
            gc.enable()


def preloaded(operation: Operation) -> Operation:
    with preloading():
        operation.load()
    return operation
