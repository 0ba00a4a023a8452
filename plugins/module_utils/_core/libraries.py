"""Ansible requires that each file can be imported by itself with no library installed, and `ansible-test` tries it."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any


class _Missing(type):
    """Lets a file derive its classes and constants from a library that is not there."""

    def __getattr__(cls, _name: str) -> _Missing:
        return cls

    def __call__(cls, *_arguments: Any, **_options: Any) -> _Missing:
        return cls


@contextlib.contextmanager
def may_be_missing(namespace: dict[str, Any] | None = None, *names: str) -> Iterator[None]:
    """Surrounds a file's imports of libraries. `names` are those that it uses outside its functions."""
    try:
        yield
    except ModuleNotFoundError:
        # An operation must learn of it while it loads, so that it names the library before any write.
        if f"{__package__}.operation" in sys.modules:
            raise
        if namespace:
            namespace.update({name: _Missing(name, (), {}) for name in names})
