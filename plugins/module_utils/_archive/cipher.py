"""Streams through age. pyrage copies from one file to another, so it runs at the far end of a pipe."""

from __future__ import annotations

import contextlib
import fcntl
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import IO, cast

from .._core.libraries import may_be_missing
from .entries import BadEntries

with may_be_missing():
    import pyrage
    from pyrage.x25519 import Identity, Recipient

_BUFFER = 1 << 19
# A process of its own, since pyrage holds the interpreter's lock, and a restore reads everything twice.
_DECRYPT = """
import sys, pyrage
# These fit in the processor's cache, which saves a tenth of the time.
READ_BUFFER, WRITE_BUFFER = 1 << 16, 1 << 18
identities = [pyrage.x25519.Identity.from_str(key) for key in sys.stdin.read().split()]
with open(int(sys.argv[1]), "rb", READ_BUFFER) as file, open(1, "wb", WRITE_BUFFER) as plain:
    file.seek(0)
    try:
        pyrage.decrypt_io(file, plain, identities)
    except (pyrage.DecryptError, OSError) as error:
        sys.exit(f"{type(error).__name__}: {error}")
"""


class _Watched:
    """pyrage 1.4 passes over an error in writing the last block, which would leave a short file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.error: OSError | None = None

    def write(self, data: bytes) -> int:
        try:
            return self._file.write(data)
        except OSError as error:
            self.error = error
            raise

    def flush(self) -> None:
        """Whoever opened the file does that."""


@contextlib.contextmanager
def encrypting(file: IO[bytes], recipients: Sequence[Recipient]) -> Iterator[IO[bytes]]:
    source, sink = _pipe()
    watched = _Watched(file)

    def work() -> None:
        with source:
            pyrage.encrypt_io(source, watched, list(recipients))

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(work)
        try:
            with sink:
                yield sink
        finally:
            job.exception()
            if watched.error:
                raise watched.error
        job.result()


@contextlib.contextmanager
def decrypting(file: IO[bytes], identities: Sequence[Identity]) -> Iterator[Iterator[bytes]]:
    """From the file's start. Only a reader that reads to the end learns that the file is whole."""
    source, sink = _pipe()
    # -P, or a file in the working directory could stand in for pyrage, and be given the keys.
    command = [sys.executable, "-P", "-c", _DECRYPT, str(file.fileno())]
    with sink:
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=sink, stderr=subprocess.PIPE, pass_fds=[file.fileno()], text=True
        )

    def chunks() -> Iterator[bytes]:
        yield from iter(partial(source.read, _BUFFER), b"")
        said = process.communicate()[1]
        if process.returncode:
            raise BadEntries(_meaning(said.strip().rpartition("\n")[2] or f"exit code {process.returncode}"))

    with source, process:
        try:
            with contextlib.suppress(BrokenPipeError), cast("IO[str]", process.stdin) as keys:
                keys.write("\n".join(map(str, identities)))
            process.stdin = None
            yield chunks()
        finally:
            process.kill()


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reading, writing = os.pipe()
    with contextlib.suppress(AttributeError, OSError):  # Only so that its two ends seldom wait for each other.
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 2 * _BUFFER)
    return os.fdopen(reading, "rb", _BUFFER), os.fdopen(writing, "wb", _BUFFER)


def _meaning(last_words: str) -> str:
    kind, _, error = last_words.partition(": ")
    if "No matching keys" in error:
        return "it was not encrypted to the key in agentinfra_backup_identity"
    if kind == "DecryptError":
        return f"it does not begin as a file of age does ({error})"
    if kind == "OSError":
        return f"it is cut short or damaged ({error})"
    return f"the process that decrypts it failed ({last_words})"
