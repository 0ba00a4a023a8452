"""Streams through age. pyrage copies from one file to another, so it runs in a thread, at the far end of a pipe."""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import IO

import pyrage
from pyrage.x25519 import Identity, Recipient

from .entries import BadEntries

_BUFFER = 1 << 19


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
    """Only a reader that reads to the end learns that the file is whole."""
    source, sink = _pipe()
    faults: list[str] = []

    def work() -> None:
        with contextlib.suppress(BrokenPipeError), sink:
            try:
                pyrage.decrypt_io(file, sink, list(identities))
            except (pyrage.DecryptError, OSError) as error:
                if not source.closed:
                    faults.append(_meaning(error))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(work)
        try:
            with source:
                yield iter(partial(source.read, _BUFFER), b"")
        finally:
            if faults:  # It is the cause of whatever the reader made of the early end.
                raise BadEntries(faults[0])


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reading, writing = os.pipe()
    with contextlib.suppress(AttributeError, OSError):  # Only so that the threads seldom wait for each other.
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 2 * _BUFFER)
    return os.fdopen(reading, "rb", _BUFFER), os.fdopen(writing, "wb", _BUFFER)


def _meaning(error: Exception) -> str:
    if "No matching keys" in str(error):
        return "it was not encrypted to the key in agentinfra_backup_identity"
    if isinstance(error, pyrage.DecryptError):
        return f"it does not begin as a file of age does ({error})"
    return f"it is cut short or damaged ({error})"
