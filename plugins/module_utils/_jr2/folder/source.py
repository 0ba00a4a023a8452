"""Which files of an Instance folder count, and whether they have changed."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from ..._core.errors import Failure
from ..._core.specs import expanded
from .tree import Entry, holds_credentials, scan


def instance_folder(folder: str | os.PathLike[str]) -> Path:
    """The folder's real path, which is the one that Node reports."""
    path = expanded(folder).resolve()
    if not os.path.isfile(path / "package.json"):  # noqa: PTH113 (Path.is_file raises on a folder that is not ours)
        raise Failure(f"{path} has no readable package.json. Set jr2_instance_path to an Instance's folder.")
    return path


def stays_behind(path: Path) -> bool:
    return path.name in ("node_modules", ".jr2", ".git") or holds_credentials(path.name)


def sources(folder: Path, private: Collection[Path] = ()) -> Iterator[Entry]:
    """What is copied into an Assembly, before the dependencies are installed. `private` files stay behind too."""
    return scan(folder, lambda path: stays_behind(path) or path in private)


def fingerprint(folder: Path, private: Collection[Path] = ()) -> str:
    """Follows content and not times, so that a fresh checkout of the same commit finds its cache."""
    digest = hashlib.sha256()
    for entry in sources(folder, private):
        content = entry.read()
        digest.update(json.dumps([entry.path, entry.kind, len(content)]).encode())
        digest.update(content)
    return digest.hexdigest()


def stamp(paths: Iterable[str | Path]) -> str:
    """Changes when any of these is written, replaced, made or removed. For sets of files too large to read."""
    digest = hashlib.sha256()
    for path in paths:
        try:
            status = os.lstat(path)
            # Not the ctime, which moves whenever pnpm makes another hard link to the file.
            state = [status.st_ino, status.st_size, status.st_mtime_ns]
        except OSError:
            state = []
        digest.update(json.dumps([str(path), state]).encode())
    return digest.hexdigest()
