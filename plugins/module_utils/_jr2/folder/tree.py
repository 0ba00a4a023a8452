"""A tree of files as a list of entries, whether it lies on disk or in an archive."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..._core.errors import Failure

Kind = Literal["directory", "file", "link"]


@dataclass(frozen=True)
class Entry:
    """`path` is relative, with `/`. `read` gives a file's content or a link's target."""

    path: str
    kind: Kind
    mode: int
    read: Callable[[], bytes] = bytes


def holds_credentials(name: str) -> bool:
    """Whether people keep credentials in files of this name, so that it may never enter an Assembly."""
    return name == ".npmrc" or name.startswith(".env")


def tree_order(entry: Entry) -> list[bytes]:
    """Depth first, by the bytes of each name. Sorting whole paths would put `a.ts` before `a/b`."""
    return os.fsencode(entry.path).split(b"/")


def scan(root: Path, leave_out: Callable[[Path], bool] = lambda _: False) -> Iterator[Entry]:
    """The entries below `root` in tree order. Links are not followed."""

    def below(folder: Path, prefix: str) -> Iterator[Entry]:
        for path in sorted(folder.iterdir(), key=lambda child: os.fsencode(child.name)):
            if leave_out(path):
                continue
            entry = _entry(path, prefix + path.name)
            yield entry
            if entry.kind == "directory":
                yield from below(path, entry.path + "/")

    return below(root, "")


def write_tree(entries: Iterable[Entry], root: Path) -> None:
    root.mkdir()
    for entry in entries:
        path = root / entry.path
        if entry.kind == "directory":
            path.mkdir()
        elif entry.kind == "link":
            path.symlink_to(os.fsdecode(entry.read()))
        else:
            path.write_bytes(entry.read())
            path.chmod(entry.mode | 0o600)


def _entry(path: Path, relative: str) -> Entry:
    mode = path.lstat().st_mode
    if stat.S_ISDIR(mode):
        return Entry(relative, "directory", stat.S_IMODE(mode))
    if stat.S_ISREG(mode):
        return Entry(relative, "file", stat.S_IMODE(mode), path.read_bytes)
    if stat.S_ISLNK(mode):
        # Path.readlink would tidy `./a` into `a`, and the hash covers the target as written.
        return Entry(relative, "link", 0o777, lambda: os.readlink(os.fsencode(path)))  # noqa: PTH115
    raise Failure(f"{path} is not a directory, a file or a link, so an Assembly cannot hold it. Move it elsewhere.")
