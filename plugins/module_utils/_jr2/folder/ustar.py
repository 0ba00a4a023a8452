"""The narrow dialect of tar that the Orchestrator unpacks."""

from __future__ import annotations

import io
import os
import re
import tarfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from .tree import Entry, Kind

_BLOCK = tarfile.BLOCKSIZE
_FLAGS: dict[Kind, bytes] = {"file": tarfile.REGTYPE, "directory": tarfile.DIRTYPE, "link": tarfile.SYMTYPE}
_KINDS: dict[bytes, Kind] = {flag: kind for kind, flag in _FLAGS.items()} | {tarfile.AREGTYPE: "file"}
_PAX_RECORD = re.compile(rb"([1-9][0-9]{0,9}) ([^=\n]+)=")


class Malformed(Exception):
    """Says what the Orchestrator would refuse. The caller knows whose fault that is, and adds the remedy."""


def write(entries: Iterable[Entry], archive: Path) -> None:
    """Owners and times stay zero, so one tree always gives the same bytes."""
    with tarfile.open(archive, "w", format=tarfile.PAX_FORMAT, encoding="utf-8") as tar:
        for entry in entries:
            member = tarfile.TarInfo(entry.path)
            member.type, member.mode = _FLAGS[entry.kind], entry.mode
            content = entry.read()
            if entry.kind == "link":
                member.linkname = os.fsdecode(content)
            else:
                member.size = len(content)
            tar.addfile(member, io.BytesIO(content))


def read(data: bytes) -> Iterator[Entry]:
    """The entries in archive order. `tarfile` cannot do this: it quietly accepts most of what must be refused."""
    if data.startswith(b"\x1f\x8b"):
        raise Malformed("it is compressed")
    offset = 0
    pax: dict[bytes, bytes] | None = None
    while any(header := _take(data, offset, _BLOCK)):
        flag, size = _check_header(header), _number(header[124:136])
        body = partial(_take, data, offset + _BLOCK, size)
        offset += _BLOCK + size + -size % _BLOCK
        if flag == tarfile.XHDTYPE and pax is None:
            pax = _pax_records(body())
            continue
        extended, pax = pax or {}, None
        prefix, name = _text(header[345:500]), _text(header[:100])
        path = os.fsdecode(extended.get(b"path", prefix + b"/" + name if prefix else name))
        kind = _KINDS.get(flag)
        if kind is None:
            raise Malformed(f"{path!r} is not a directory, a regular file or a symbolic link")
        if (size and kind != "file") or (b"linkpath" in extended and kind != "link"):
            raise Malformed(f"the header of {path!r} has fields that a {kind} cannot have")
        if kind == "link":
            body = partial(bytes, extended.get(b"linkpath", _text(header[157:257])))
        yield Entry(path.removesuffix("/") if kind == "directory" else path, kind, _number(header[100:108]), body)
    if pax is not None:
        raise Malformed("its last pax header belongs to no entry")


def _take(data: bytes, offset: int, size: int) -> bytes:
    if offset + size > len(data):
        raise Malformed("it is cut short")
    return data[offset : offset + size]


def _check_header(header: bytes) -> bytes:
    """Return the header's type flag."""
    if header[257:265] != tarfile.POSIX_MAGIC:
        raise Malformed("it is not in ustar or pax format")
    if _number(header[148:156]) != sum(header[:148] + b" " * 8 + header[156:]):
        raise Malformed("a header's checksum is wrong")
    return header[156:157]


def _text(field: bytes) -> bytes:
    return field.partition(b"\0")[0]


def _number(field: bytes) -> int:
    digits = _text(field).strip()
    if not re.fullmatch(rb"[0-7]+", digits):
        raise Malformed("a header is damaged")
    return int(digits, 8)


def _pax_records(body: bytes) -> dict[bytes, bytes]:
    records: dict[bytes, bytes] = {}
    while body:
        start = _PAX_RECORD.match(body)
        end = int(start[1]) if start else 0
        if not start or end <= start.end() or body[end - 1 : end] != b"\n" or start[2] in records:
            raise Malformed("a pax header is damaged")
        if start[2] not in (b"path", b"linkpath"):
            raise Malformed(f"a pax header carries {os.fsdecode(start[2])!r}, and only path and linkpath are allowed")
        records[start[2]] = body[start.end() : end - 1]
        body = body[end:]
    return records
