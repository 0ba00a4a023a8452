"""An Assembly as one file, held to the Orchestrator's rules before anything is sent."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from ..._core.errors import Failure
from ..._kube.comparison import quantity
from . import ustar
from .hashes import assembly_hash
from .tree import Entry, holds_credentials
from .ustar import Malformed

_MAX_LINK_HOPS = 40
# Whatever the volume's size, it is held in memory here.
_LARGEST_MIB = 1000
# A publish holds the old Assembly, the upload and its unpacked copy at once. A tenth is left for the database.
_SHARE_OF_THE_VOLUME = Decimal("0.3")
# Bytes that are not UTF-8 are decoded as surrogates.
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")


@dataclass(frozen=True)
class Assembly:
    hash: str
    archive: Path
    workflows: list[str]


def read_assembly(path: str | os.PathLike[str]) -> Assembly:
    """Check a packed Assembly and work out its hash."""
    archive = Path(path)
    try:
        _check_size(archive)
        entries = list(ustar.read(archive.read_bytes()))
        _check(entries)
    except OSError as error:
        raise Failure(f"Cannot read the Assembly {archive}: {error.strerror}. jr2_pack.yml makes one.") from None
    except Malformed as error:
        raise Failure(f"{archive} is not a usable Assembly: {error}. Pack it again with jr2_pack.yml.") from None
    return _describe(entries, archive)


def write_assembly(entries: Sequence[Entry], archive: Path) -> Assembly:
    """Pack entries that are in tree order."""
    try:
        _check(entries)
    except Malformed as error:
        raise Failure(f"The Instance cannot be packed: {error}. Change or remove that entry.") from None
    ustar.write(entries, archive)
    _check_size(archive)
    return _describe(entries, archive)


def size_problem(size: int, volume: str) -> str:
    """Empty if an Assembly of this size can be published to a volume of that one."""
    limit = (quantity(volume) or Decimal("Infinity")) * _SHARE_OF_THE_VOLUME
    if size <= limit:
        return ""
    return (
        f"The Assembly has {size >> 20} MiB, and the limit is {int(limit) >> 20} MiB on a volume of {volume}, since a "
        "publish holds three copies. Move build output and data out of the Instance's folder, or raise jr2_storage_size"
    )


def _check_size(archive: Path) -> None:
    if (megabytes := archive.stat().st_size >> 20) > _LARGEST_MIB:
        raise Failure(
            f"The Assembly {archive} has {megabytes} MiB, and the limit is {_LARGEST_MIB} MiB. "
            "Move build output and data out of the Instance's folder."
        )


def _describe(entries: Sequence[Entry], archive: Path) -> Assembly:
    places = (entry.path.rpartition("/") for entry in entries)
    modules = sorted(name for parent, _, name in places if parent == "workflows" and name.endswith(".ts"))
    workflows = [name[:-3] for name in modules if not name.startswith("_") and not name.endswith(".d.ts")]
    return Assembly(assembly_hash(entries), archive, workflows)


def _check(entries: Sequence[Entry]) -> None:
    if not entries:
        raise Malformed("it is empty")
    kinds = {"": "directory"}
    links = {entry.path: os.fsdecode(entry.read()) for entry in entries if entry.kind == "link"}
    for entry in entries:
        path, segments = entry.path, entry.path.split("/")
        if {"", ".", ".."}.intersection(segments):
            raise Malformed(f"{path!r} is not a plain relative path")
        if _NOT_TEXT.search(path + links.get(path, "")):
            raise Malformed(f"the name or target of {path!r} is not UTF-8 text")
        if path in kinds:
            raise Malformed(f"{path!r} is in it twice")
        if kinds.get(path.rpartition("/")[0]) != "directory":
            raise Malformed(f"{path!r} does not come after an entry for its directory")
        # Published packages do ship such files, and jr2's own packer keeps them.
        if holds_credentials(segments[-1]) and "node_modules" not in segments:
            raise Malformed(f"{path!r} may hold credentials")
        kinds[path] = entry.kind
    for path in links:
        _check_link(path, links)


def _check_link(path: str, links: Mapping[str, str]) -> None:
    """Links are followed as the kernel would: two that each stay inside can together lead out."""
    hops = 0

    def follow(link: list[str]) -> list[str]:
        nonlocal hops
        hops += 1
        if hops > _MAX_LINK_HOPS:
            raise Malformed(f"the link {path!r} is part of a loop")
        place, target = link[:-1], links["/".join(link)]
        if not target or target.startswith("/"):
            raise Malformed(f"the link {path!r} does not have a relative target")
        for segment in target.split("/"):
            if segment == "..":
                if not place:
                    raise Malformed(f"the link {path!r} leads out of the Instance")
                place.pop()
            elif segment not in ("", "."):
                place.append(segment)
                if "/".join(place) in links:
                    place = follow(place)
        return place

    follow(path.split("/"))
