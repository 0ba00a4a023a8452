"""The three hashes that the Orchestrator computes again for itself, so each must match to the byte."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Mapping

from .tree import Entry, tree_order

_TAGS = {"directory": b"d", "file": b"f", "link": b"l"}


def assembly_hash(entries: Iterable[Entry]) -> str:
    """The name of an Assembly: it covers paths, contents and link targets, but not modes or times."""
    digest = hashlib.sha256(b"salt:assembly\n")
    for entry in sorted(entries, key=tree_order):
        digest.update(_TAGS[entry.kind])
        path = os.fsencode(entry.path)
        for field in (path,) if entry.kind == "directory" else (path, entry.read()):
            digest.update(b"%d:" % len(field))
            digest.update(field)
    return digest.hexdigest()[:12]


def image_context_digest(entries: Iterable[Entry]) -> str:
    """The key of a build context in `jr2-images`. Only regular files count."""
    digest = hashlib.sha256(b"salt:sandbox\n")
    for entry in sorted(entries, key=tree_order):
        if entry.kind == "file":
            digest.update(b"0:%b\n" % os.fsencode(entry.path))
            digest.update(entry.read())
    return digest.hexdigest()[:12]


def mount_digest(data: Mapping[str, str]) -> str:
    """What `GET /assembly` reports once the Orchestrator's mount of a ConfigMap holds this data."""
    text = json.dumps(sorted(data.items()), separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
