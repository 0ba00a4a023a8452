"""Message types compiled from a verified source. Nothing generated from upstream's protos is shipped.

schema = load_schema(source, SUBSTRATE_PROTO)
schema.identity, schema.outline, schema.message("ateapi.ActorTemplate")
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import os
import posixpath
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from .._core.cache import cache_dir
from .._core.errors import Failure
from .._core.libraries import may_be_missing
from .outline import WELL_KNOWN, identity_of, outline_of
from .source import AX, SUBSTRATE, Source

with may_be_missing():
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
    from google.protobuf.message import DecodeError

SUBSTRATE_PROTO = SUBSTRATE.proto
AX_PROTO = AX.proto

# The classes exist only at run time.
Message = Any

_IMPORT = re.compile(rb'^\s*import\s+(?:public\s+|weak\s+)?"([^"]+)"', re.MULTILINE)


class Schema:
    def __init__(self, descriptor_set: bytes) -> None:
        self.descriptor_set = descriptor_set
        files = descriptor_pb2.FileDescriptorSet.FromString(descriptor_set).file
        self._pool = descriptor_pool.DescriptorPool()
        for file in files:
            self._pool.Add(file)
        self.outline = outline_of(files)
        self.identity = identity_of(self.outline)

    def message(self, name: str) -> Message:
        try:
            return message_factory.GetMessageClass(self._pool.FindMessageTypeByName(name))
        except KeyError:
            raise Failure(f"The source's proto has no message {name}. Use a commit that has it.") from None

    def rpc(self, service: str, name: str) -> tuple[Message, Message]:
        """The classes of the request and the reply."""
        if not (signature := self.outline.get(f"rpc {service}/{name}")):
            raise Failure(f"The source's proto has no RPC {service}/{name}. Use a commit that has it.")
        request, _, reply = signature.partition(" -> ")
        return self.message(request), self.message(reply)


def load_schema(source: Source, path: str) -> Schema:
    """The cache's key is the text of the protos, so an entry is never out of date."""
    protos = _with_imports(source, path)
    cached = cache_dir("descriptors") / hashlib.sha256(repr(sorted(protos.items())).encode()).hexdigest()
    with contextlib.suppress(OSError, DecodeError):
        content = cached.read_bytes()
        if hashlib.sha256(content[32:]).digest() == content[:32]:
            return Schema(content[32:])
    compiled = _compile(protos, posixpath.basename(path))
    draft = cached.with_suffix(f".{os.getpid()}")
    with contextlib.suppress(OSError):
        draft.write_bytes(hashlib.sha256(compiled).digest() + compiled)
        draft.replace(cached)
    return Schema(compiled)


def field_of(message: Message, *path: str) -> Any:
    """Follow fields by name. `a|b` takes whichever this proto has, for a field that upstream renamed."""
    for step in path:
        name = next((name for name in step.split("|") if name in message.DESCRIPTOR.fields_by_name), None)
        if name is None:
            raise UnknownShape(f"The source's {message.DESCRIPTOR.full_name} has no field {step.replace('|', ' or ')}.")
        message = getattr(message, name)
    return message


class UnknownShape(Failure):
    """The proto lacks a field that a decision depends on."""


def _with_imports(source: Source, path: str) -> dict[str, bytes]:
    folder, first = posixpath.split(path)
    protos: dict[str, bytes] = {}
    wanted = [first]
    while wanted:
        name = wanted.pop()
        if name in protos or name.startswith(WELL_KNOWN):
            continue
        places = [f"{folder}/{name}", name, f"vendor/{name}"] if not name.startswith("/") else []
        text = next(filter(None, map(source.read, places)), None)
        if text is None or ".." in name.split("/"):
            pin = source.pin
            raise Failure(f"Commit {pin.commit} of {pin.shown} has no {folder}/{name}. Is it {pin.product}'s source?")
        protos[name] = text
        wanted += [found.decode() for found in _IMPORT.findall(text)]
    return protos


def _compile(protos: dict[str, bytes], first: str) -> bytes:
    importlib.import_module("grpc_tools")  # So that its absence is reported like any other library's.
    with tempfile.TemporaryDirectory() as folder:
        for name, text in protos.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(text)
        command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--include_imports", "-ocompiled", first]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        if done.returncode:
            raise Failure(f"The source's {first} does not compile: {done.stderr.strip()}")
        return Path(folder, "compiled").read_bytes()
