"""Tar streams, taken apart and put together without holding a file in memory."""

from __future__ import annotations

import hashlib
import sys
import tarfile
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple, cast

FORMAT = 1
# The archive's first and last entries.
HEADER, CHECKSUMS = "backup.json", "SHA256SUMS"
END = bytes(2 * tarfile.BLOCKSIZE)
Piece = bytes | memoryview


class BadEntries(Exception):
    """What is wrong with an archive or a volume, as a clause. Whoever catches it knows which."""


class Entry(NamedTuple):
    info: tarfile.TarInfo
    # It can be read only until the next entry is asked for.
    content: Iterable[Piece] = ()


class Source:
    """Chunks as the file that tarfile reads headers from. Its own reader would copy all content four times."""

    def __init__(self, chunks: Iterable[Piece]) -> None:
        self._chunks, self._left, self._position = filter(None, chunks), memoryview(b""), 0

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        return b"".join(self.pieces(self._position + size))

    def pieces(self, end: int) -> Iterator[memoryview]:
        while self._position < end and (left := self._left or memoryview(next(self._chunks, b""))):
            piece, self._left = left[: end - self._position], left[end - self._position :]
            self._position += len(piece)
            yield piece


def unpacked(chunks: Iterable[bytes]) -> Iterator[Entry]:
    """Reads to the last chunk, after which their source says whether all went well."""
    source = Source(chunks)
    try:
        tar = tarfile.TarFile(fileobj=cast("IO[bytes]", source), encoding="utf-8")
        while info := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]
            yield Entry(info, _up_to(min(tar.offset, info.offset_data + info.size), source, info))
            for _ in _up_to(tar.offset, source, info):
                pass
        # tarfile takes a missing or broken header for the end.
        if source.read(tarfile.BLOCKSIZE) != END[: tarfile.BLOCKSIZE]:
            raise tarfile.ReadError("no end mark")
    except tarfile.TarError as error:
        raise BadEntries(f"its tar stream is cut short or damaged ({error})") from None
    for _ in source.pieces(sys.maxsize):
        pass


def _up_to(end: int, source: Source, info: tarfile.TarInfo) -> Iterator[Piece]:
    yield from source.pieces(end)
    if source.tell() < end:
        raise BadEntries(f"it ends in the middle of {info.name!r}")


def renamed(info: tarfile.TarInfo, name: str, linkname: str) -> tarfile.TarInfo:
    """With owners by number alone, since another image can give their names to others."""
    copy = tarfile.TarInfo(name)
    copy.type, copy.mode, copy.uid, copy.gid, copy.linkname = info.type, info.mode, info.uid, info.gid, linkname
    copy.size, copy.mtime = info.size if info.isreg() else 0, int(info.mtime)
    return copy


def packed(entry: Entry) -> Iterator[Piece]:
    yield entry.info.tobuf(tarfile.GNU_FORMAT, "utf-8")
    yield from entry.content
    if padding := -entry.info.size % tarfile.BLOCKSIZE:
        yield bytes(padding)


class Checksums:
    """The text that `sha256sum --check` reads."""

    def __init__(self) -> None:
        self.text = bytearray()

    def counting(self, entry: Entry) -> Iterator[Piece]:
        digest = hashlib.sha256()
        for chunk in entry.content:
            digest.update(chunk)
            yield chunk
        if entry.info.isreg():
            name = entry.info.name.replace("\\", r"\\").replace("\n", r"\n").replace("\r", r"\r")
            mark = "" if name == entry.info.name else "\\"
            self.text += f"{mark}{digest.hexdigest()}  {name}\n".encode(errors="surrogateescape")
