"""Writes a backup. `docs/dev/stored-formats.md` gives the format."""

from __future__ import annotations

import contextlib
import json
import os
import secrets
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO, Any

from .._core.errors import Failure
from .._core.libraries import may_be_missing
from .cipher import encrypting
from .entries import CHECKSUMS, END, FORMAT, HEADER, BadEntries, Checksums, Entry, Source, packed, renamed, unpacked
from .volume import Volume

with may_be_missing():
    from pyrage.x25519 import Recipient

# A tar entry states its size first, so a stream of unknown length is stored in pieces.
_PIECE = 8 << 20


class ArchiveWriter:
    """Each name has two steps, such as `jr2/state`."""

    def __init__(self, sink: IO[bytes], parts: Sequence[str], check: Callable[[], None]) -> None:
        self.id = secrets.token_hex(8)
        self.created = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        self._sink, self._check, self._checksums = sink, check, Checksums()
        self._volumes: dict[str, Volume] = {}
        self.add_record(HEADER, {"format": FORMAT, "id": self.id, "created": self.created, "parts": parts})

    def add_record(self, name: str, value: Any) -> None:
        self._add_file(name, json.dumps(value, indent=1).encode() + b"\n")

    def add_volume(self, name: str, chunks: Iterable[bytes]) -> list[str]:
        """`chunks` are a tar stream. Returns its paths."""
        volume = self._volumes.setdefault(name, Volume(name))
        before = len(volume.paths)
        try:
            for info, content in unpacked(chunks):
                if (path := info.name.removeprefix("./")) != ".":
                    target = info.linkname.removeprefix("./") if info.islnk() else info.linkname
                    volume.admit(path, info, target)
                    link = f"{name}/{target}" if info.islnk() else target
                    self._add(Entry(renamed(info, f"{name}/{path}", link), content))
            volume.check_links()
        except BadEntries as fault:
            raise Failure(f"{name} cannot be saved so that it could be restored: {fault}.") from None
        return volume.paths[before:]

    def add_stream(self, name: str, chunks: Iterable[bytes]) -> int:
        size = 0
        for number, piece in enumerate(iter(partial(Source(chunks).read, _PIECE), b"")):
            self._add_file(f"{name}/{number:06}", piece)
            size += len(piece)
        return size

    def finish(self) -> None:
        self._add_file(CHECKSUMS, bytes(self._checksums.text))
        self._sink.write(END)

    def _add_file(self, name: str, data: bytes) -> None:
        info = tarfile.TarInfo(name)
        info.size, info.mode, info.mtime = len(data), 0o600, int(time.time())
        self._add(Entry(info, [data]))

    def _add(self, entry: Entry) -> None:
        for chunk in packed(Entry(entry.info, self._checksums.counting(entry))):
            self._check()
            self._sink.write(chunk)


def require_room(path: Path) -> None:
    if os.path.lexists(path):
        raise Failure(
            f"{path} exists, and a backup never overwrites a file. Give agentinfra_backup_path the name of a new file."
        )
    folder = next(each for each in path.parents if os.path.lexists(each))
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise Failure(f"{path} cannot be written, since {folder} is not a folder that this user may write to.")


@contextlib.contextmanager
def writing(
    path: Path, recipients: Sequence[Recipient], parts: Sequence[str], check: Callable[[], None]
) -> Iterator[ArchiveWriter]:
    """The file gets its name only when it is whole and on the disk. `check` can end the work."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(".partial", ".agentinfra-backup-", path.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                with encrypting(file, recipients) as sink:
                    archive = ArchiveWriter(sink, parts, check)
                    yield archive
                    archive.finish()
                file.flush()
                os.fsync(descriptor)
            _publish(Path(draft), path)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise Failure(f"{path} could not be written, so there is no backup: {error.strerror or error}.") from None


def _publish(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)  # Unlike a rename, it fails if the name has been taken meanwhile.
    except OSError:  # Or if the file system has no hard links, as many shares have not.
        require_room(path)
        draft.rename(path)
