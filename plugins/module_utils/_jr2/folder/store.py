"""Cached results, shared safely between runs: a fleet's forks often ask for the same folder at once."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..._core.cache import cache_dir

_KEEP_SECONDS = 14 * 24 * 3600


class Slot:
    """One result's folder. Its record is written last, so a killed run leaves a miss and never half a result."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def load(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            record = json.loads((self.folder / "record.json").read_bytes())
            if isinstance(record, dict):
                return record
        return {}

    def save(self, record: dict[str, Any]) -> None:
        (self.folder / "record.json").write_text(json.dumps(record), encoding="utf-8")


@contextmanager
def slot(kind: str, *key: str) -> Iterator[Slot]:
    """Hold the slot for `key`. A second run waits, and then finds the first one's result."""
    name = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]
    shelf = cache_dir(kind)
    with _locked(shelf, name, fcntl.LOCK_EX):
        folder = cache_dir(kind, name)
        os.utime(folder)
        yield Slot(folder)
    _drop_unused(shelf)


@contextmanager
def _locked(shelf: Path, name: str, mode: int) -> Iterator[None]:
    # A lock file can never be deleted safely, so slots share at most 256 of them.
    with (shelf / f"{name[:2]}.lock").open("a") as lock:
        fcntl.flock(lock, mode)
        yield


def _drop_unused(shelf: Path) -> None:
    def unused(folder: Path) -> bool:
        return folder.is_dir() and time.time() - folder.stat().st_mtime > _KEEP_SECONDS

    for folder in shelf.iterdir():
        with suppress(OSError):  # Another run holds it, or has just dropped it.
            if unused(folder):
                with _locked(shelf, folder.name, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    if unused(folder):
                        shutil.rmtree(folder)
