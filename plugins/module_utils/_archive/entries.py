"""Tar streams, taken apart and put together without holding a file in memory."""

from __future__ import annotations

import hashlib
import io
import tarfile
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple

FORMAT = 1
# The archive's first and last entries.
HEADER, CHECKSUMS = "backup.json", "SHA256SUMS"
END = bytes(2 * tarfile.BLOCKSIZE)
_CHUNK = 1 << 18


class BadEntries(Exception):
    """What is wrong with an archive or a volume, as a clause. Whoever catches it knows which."""


class Entry(NamedTuple):
    info: tarfile.TarInfo
    # It can be read only until the next entry is asked for.
    content: Iterable[bytes] = ()


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._left = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(self._left))
        buffer[:count], self._left = self._left[:count], self._left[count:]
        return count


def as_file(chunks: Iterable[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Chunks(chunks))


def unpacked(file: IO[bytes]) -> Iterator[Entry]:
    """Reads to the end of the file, where its source says whether all went well."""
    try:
        with tarfile.open(fileobj=file, mode="r|", bufsize=1 << 16, encoding="utf-8") as tar:
            while info := tar.next():
                tar.members.clear()  # type: ignore[attr-defined]
                yield Entry(info, _content(tar, info))
            # tarfile takes a missing or broken header for the end.
            if not tar.fileobj or tar.fileobj.read(tarfile.BLOCKSIZE) != END[: tarfile.BLOCKSIZE]:
                raise tarfile.ReadError("no end mark")
    except tarfile.TarError as error:
        raise BadEntries(f"its tar stream is cut short or damaged ({error})") from None
    while file.read(_CHUNK):
        pass


def _content(tar: tarfile.TarFile, info: tarfile.TarInfo) -> Iterator[bytes]:
    if info.isreg() and (file := tar.extractfile(info)):
        try:
            yield from iter(partial(file.read, _CHUNK), b"")
        except tarfile.TarError:
            raise BadEntries(f"it ends in the middle of {info.name!r}") from None


def renamed(info: tarfile.TarInfo, name: str, linkname: str) -> tarfile.TarInfo:
    """With owners by number alone, since another image can give their names to others."""
    copy = tarfile.TarInfo(name)
    copy.type, copy.mode, copy.uid, copy.gid, copy.linkname = info.type, info.mode, info.uid, info.gid, linkname
    copy.size, copy.mtime = info.size if info.isreg() else 0, int(info.mtime)
    return copy


def packed(entry: Entry) -> Iterator[bytes]:
    yield entry.info.tobuf(tarfile.GNU_FORMAT, "utf-8")
    yield from entry.content
    if padding := -entry.info.size % tarfile.BLOCKSIZE:
        yield bytes(padding)


class Checksums:
    """The text that `sha256sum --check` reads."""

    def __init__(self) -> None:
        self.text = bytearray()

    def counting(self, entry: Entry) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for chunk in entry.content:
            digest.update(chunk)
            yield chunk
        if entry.info.isreg():
            name = entry.info.name.replace("\\", r"\\").replace("\n", r"\n").replace("\r", r"\r")
            mark = "" if name == entry.info.name else "\\"
            self.text += f"{mark}{digest.hexdigest()}  {name}\n".encode(errors="surrogateescape")
