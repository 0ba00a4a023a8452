"""Reads files out of a saved image as its containers would see them. Nothing is unpacked."""

from __future__ import annotations

import json
import posixpath
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeAlias

from ..._core.errors import Failure

_WHITEOUT = ".wh."
_OPAQUE = ".wh..wh..opq"
_MOST_LINKS = 40


@dataclass(frozen=True)
class _Entry:
    layer: tarfile.TarFile
    member: tarfile.TarInfo


_Folder: TypeAlias = dict[str, "_Folder | _Entry"]


def files_in_archive(path: Path, wanted: Sequence[str]) -> dict[str, bytes]:
    """`path` is in the format of `docker save`. What is not a file in the image is left out."""
    try:
        with tarfile.open(path) as archive:
            root: _Folder = {}
            for name in json.load(_opened(archive, "manifest.json"))[0]["Layers"] or []:
                layer = tarfile.open(fileobj=_opened(archive, name))  # noqa: SIM115 (it closes with the archive)
                _apply(layer, root)
            found = {name: _find(root, name) for name in wanted}
            return {name: _opened(entry.layer, entry.member).read() for name, entry in found.items() if entry}
    except (tarfile.TarError, OSError, ValueError, LookupError) as error:
        raise Failure(f"The builder saved an image that cannot be read: {error}") from None


def _opened(archive: tarfile.TarFile, member: str | tarfile.TarInfo) -> IO[bytes]:
    content = archive.extractfile(member)
    if content is None:
        raise LookupError(f"{member} is not a file")
    return content


def _apply(layer: tarfile.TarFile, root: _Folder) -> None:
    members = [(posixpath.normpath(f"/{member.name}").strip("/").split("/"), member) for member in layer]
    # Whiteouts go first, since they hide only what lower layers hold.
    for (*parents, name), member in sorted(members, key=lambda pair: not pair[0][-1].startswith(_WHITEOUT)):
        folder = root
        for parent in parents:
            folder = _subfolder(folder, parent)
        if name == _OPAQUE:
            folder.clear()
        elif name.startswith(_WHITEOUT):
            folder.pop(name.removeprefix(_WHITEOUT), None)
        elif member.isdir():
            _subfolder(folder, name)
        elif member.islnk():
            folder[name] = _find(root, member.linkname) or _Entry(layer, member)
        else:
            folder[name] = _Entry(layer, member)


def _subfolder(folder: _Folder, name: str) -> _Folder:
    child = folder.get(name)
    if not isinstance(child, dict):
        child = folder[name] = {}
    return child


def _find(root: _Folder, path: str) -> _Entry | None:
    """The regular file at `path`. Links are followed in the tree, so none can lead out of it."""
    trail, ahead, links = [root], path.split("/"), 0
    while ahead and links <= _MOST_LINKS:
        name = ahead.pop(0)
        if name == "..":
            trail = trail[:-1] or [root]
        elif name not in ("", "."):
            child = trail[-1].get(name)
            if isinstance(child, dict):
                trail.append(child)
            elif child and child.member.issym():
                links += 1
                ahead = child.member.linkname.split("/") + ahead
                trail = [root] if child.member.linkname.startswith("/") else trail
            else:
                return child if child and child.member.isfile() and not ahead else None
    return None
