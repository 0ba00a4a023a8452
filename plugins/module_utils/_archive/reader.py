"""Reads a backup: once to verify all of it, and again for what is restored."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

from pyrage.x25519 import Identity

from .._core.errors import Failure
from .cipher import decrypting
from .entries import (
    CHECKSUMS,
    END,
    FORMAT,
    HEADER,
    BadEntries,
    Checksums,
    Entry,
    Piece,
    Source,
    packed,
    renamed,
    unpacked,
)
from .volume import Volume

_BATCH = 1 << 20


class Archive:
    """One that has been verified."""

    def __init__(self, file: IO[bytes], identities: Sequence[Identity], check: Callable[[], None]) -> None:
        self._file, self._identities, self._check = file, identities, check
        self._records: dict[str, Any] = {}
        self._volumes: dict[str, Volume] = {}
        # For each volume, the numbers of its first and last entries.
        self._spans: dict[str, tuple[int, int]] = {}
        self._entries, self._next = self._read(), 0
        with contextlib.closing(self._read()) as entries:
            self._verify(entries)
        header = self._records[HEADER]
        self.id: str = header["id"]
        self.created: str = header["created"]
        self.parts: list[str] = header["parts"]

    def record(self, name: str) -> Any:
        if name not in self._records:
            raise Failure(f"The backup lacks {name}, so nothing was changed.")
        return self._records[name]

    def size(self, name: str) -> int:
        return self._volumes.get(name, Volume(name)).size

    def paths(self, name: str) -> list[str]:
        return self._volumes.get(name, Volume(name)).paths

    def volume(self, name: str) -> Iterator[bytes]:
        """As a tar stream."""
        return _in_batches(self._as_tar(name))

    def _as_tar(self, name: str) -> Iterator[Piece]:
        for info, content in self._under(name):
            target = info.linkname.removeprefix(f"{name}/") if info.islnk() else info.linkname
            yield from packed(Entry(renamed(info, info.name.removeprefix(f"{name}/"), target), content))
        yield END

    def stream(self, name: str) -> Iterator[bytes]:
        return _in_batches(piece for entry in self._under(name) for piece in entry.content)

    def close(self) -> None:
        self._entries.close()

    def _read(self) -> Generator[Entry]:
        with decrypting(self._file, self._identities) as plain:
            yield from unpacked(self._checked(plain))

    def _checked(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._check()
            yield chunk

    def _under(self, name: str) -> Iterator[Entry]:
        """It goes on from the last one that was read, if it can."""
        first, last = self._spans.get(name, (self._next, -1))
        if first < self._next:
            self.close()
            self._entries, self._next = self._read(), 0
        while self._next <= last:
            self._next += 1
            if (entry := next(self._entries, None)) is None:
                raise BadEntries("it has changed since it was verified")
            if entry.info.name.startswith(f"{name}/"):
                yield entry

    def _verify(self, entries: Iterator[Entry]) -> None:
        checksums, stated = Checksums(), None
        for number, entry in enumerate(entries):
            name = entry.info.name
            if (name == HEADER) != (number == 0) or stated is not None:
                raise BadEntries("it is not a backup of this collection")
            if name == CHECKSUMS:
                stated = b"".join(entry.content)
            elif name.count("/") > 1 or ".." in name or name.startswith("/") or not entry.info.isreg():
                self._admit(number, entry)
                for _ in checksums.counting(entry):
                    pass
            else:
                self._keep_record(name, b"".join(checksums.counting(entry)))
        if stated != bytes(checksums.text):
            raise BadEntries("its checksums are missing or do not match its content")
        for volume in self._volumes.values():
            volume.check_links()

    def _admit(self, number: int, entry: Entry) -> None:
        info, steps = entry.info, entry.info.name.split("/")
        name = "/".join(steps[:2])
        if len(steps) < 3 or {"", ".", ".."} & set(steps[:2]):
            raise BadEntries(f"the entry {info.name!r} leads out of its volume")
        target = info.linkname
        if info.islnk():
            target = target.removeprefix(f"{name}/") if target.startswith(f"{name}/") else ""
        self._volumes.setdefault(name, Volume(name)).admit("/".join(steps[2:]), info, target)
        self._spans[name] = (self._spans.get(name, (number,))[0], number)

    def _keep_record(self, name: str, text: bytes) -> None:
        try:
            record = self._records[name] = json.loads(text)
        except ValueError:
            raise BadEntries(f"{name!r} in it is damaged") from None
        if name == HEADER and (found := record.get("format") if isinstance(record, dict) else None) != FORMAT:
            raise BadEntries(
                f"it has format {found}, and this release reads only format {FORMAT}. Upgrade the collection"
            )


def _in_batches(pieces: Iterator[Piece]) -> Iterator[bytes]:
    """Each chunk becomes a frame, and costs the API server as much as a large one."""
    return iter(partial(Source(pieces).read, _BATCH), b"")


@contextlib.contextmanager
def reading(path: Path, identities: Sequence[Identity], check: Callable[[], None]) -> Iterator[Archive]:
    with contextlib.ExitStack() as stack:
        try:
            archive = Archive(stack.enter_context(path.open("rb")), identities, check)
        except (OSError, BadEntries) as fault:
            cause = fault.strerror if isinstance(fault, OSError) else fault
            raise Failure(f"The backup {path} cannot be used, so nothing was changed: {cause}.") from None
        stack.callback(archive.close)
        try:
            yield archive
        except BadEntries as fault:
            raise Failure(f"The backup {path} could not be read a second time: {fault}.") from None
