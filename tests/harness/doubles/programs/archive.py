"""Reads an Assembly archive as strictly as jr2 does. Python's tarfile would hide most of what has to be refused."""

import posixpath
from typing import NamedTuple

BLOCK = 512
_KINDS = {b"5": "d", b"0": "f", b"\0": "f", b"2": "l"}


class Entry(NamedTuple):
    kind: str  # "d", "f" or "l"
    content: bytes  # A link's content is its target.
    mode: int


class BadArchive(Exception):
    def __init__(self, error, entry=None):
        self.body = {"error": error} if entry is None else {"error": error, "entry": entry}


def read_tree(data):
    """Return a map of relative path to Entry."""
    tree = {}
    try:
        for path, entry in _entries(data):
            _check_path(path, tree)
            tree[path] = entry
        for path, entry in tree.items():
            if entry.kind == "l":
                _check_link(path, tree)
    except ValueError as error:
        raise BadArchive(f"malformed archive: {error}") from None
    return tree


def _entries(data):
    offset, extended = 0, {}
    while (header := data[offset : offset + BLOCK]) != bytes(BLOCK):
        if len(header) < BLOCK:
            raise BadArchive("the archive does not end with zero blocks")
        if header[257:265] != b"ustar\x0000":
            raise BadArchive("not a ustar archive")
        if _number(header[148:156]) != sum(header[:148] + b" " * 8 + header[156:]):
            raise BadArchive("a header's checksum is wrong")
        prefix, name, flag = _text(header[345:500]), _text(header[:100]), header[156:157]
        path = extended.get("path", f"{prefix}/{name}" if prefix else name)
        size = _number(header[124:136])
        content = data[offset + BLOCK : offset + BLOCK + size]
        offset += BLOCK + size + -size % BLOCK
        if flag == b"x":
            extended = _pax_records(content, path)
            continue
        if flag not in _KINDS:
            raise BadArchive(f"entries of type {flag.decode()!r} are refused", path)
        if flag == b"5":
            path, content = path.removesuffix("/"), b""
        elif flag == b"2":
            content = extended.get("linkpath", _text(header[157:257])).encode()
        yield path, Entry(_KINDS[flag], content, _number(header[100:108]))
        extended = {}
    if data[offset:].strip(b"\0"):
        raise BadArchive("there is data after the end of the archive")


def _pax_records(content, path):
    records = {}
    while content:
        length = int(content.partition(b" ")[0])
        key, _, value = content[:length].partition(b" ")[2].removesuffix(b"\n").decode().partition("=")
        if key not in ("path", "linkpath"):
            raise BadArchive(f"the pax key {key!r} is refused", path)
        records[key], content = value, content[length:]
    return records


def _check_path(path, tree):
    if {"", ".", ".."} & set(path.split("/")):
        raise BadArchive("not a plain relative path", path)
    if path in tree:
        raise BadArchive("listed twice", path)
    parent = posixpath.dirname(path)
    if parent and (parent not in tree or tree[parent].kind != "d"):
        raise BadArchive("its directory has no earlier entry", path)


def _check_link(path, tree):
    """Follow the link step by step, since ".." after another link leads elsewhere than its text says."""
    at, ahead, hops = [], path.split("/"), 0
    while ahead and hops < 40:
        step = ahead.pop(0)
        entry = tree.get("/".join([*at, step]))
        is_link = entry and entry.kind == "l"
        if (step == ".." and not at) or (is_link and entry.content[:1] in (b"/", b"")):
            raise BadArchive("the link leaves the tree", path)
        if is_link:
            ahead, hops = entry.content.decode().split("/") + ahead, hops + 1
        elif step == "..":
            at.pop()
        elif step not in ("", "."):
            at.append(step)


def _text(field):
    return field.partition(b"\0")[0].decode()


def _number(field):
    digits = _text(field).strip()
    if digits.strip("01234567"):
        raise ValueError(f"{digits!r} is not an octal number")
    return int(digits or "0", 8)
