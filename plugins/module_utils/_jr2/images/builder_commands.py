"""Runs a builder's commands: shows their steps, ends them with us, and explains their failures."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import selectors
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, cast

from ..._core.errors import Failure

QUICK = 60
SLOW = 3600
_HEARTBEAT = 30.0
_GRACE = 5
_TAIL = 25
_LONGEST_LINE = 1 << 16
_PR_SET_PDEATHSIG = 1
# Docker's first builder and Buildah, then BuildKit.
_STEP = re.compile(r"(?:\[[^]]*\] )*(?:Step|STEP) \d+(?:/\d+)? ?: |#\d+ \[[^]]*\d+/\d+\] ")


@dataclass(frozen=True)
class Outcome:
    """`tail` is the masked end of the log. `answer` is the standard output, where that was asked for."""

    succeeded: bool
    answer: bytes
    tail: str

    @property
    def last_line(self) -> str:
        return self.tail.rpartition("\n")[2].strip() or "it gave no reason"


def run_command(
    command: Sequence[str], doing: str, progress: Callable[[str], None], timeout: float, *, answers: bool
) -> Outcome:
    """`doing` is a phrase such as "building X". With `answers`, the standard output is data and not log."""
    log, answer = _Log(doing, progress), bytearray()
    deadline = time.monotonic() + timeout
    with _started(command, subprocess.PIPE if answers else subprocess.STDOUT) as child:
        with selectors.DefaultSelector() as streams:
            streams.register(
                cast("IO[bytes]", child.stdout), selectors.EVENT_READ, answer.extend if answers else log.add
            )
            if child.stderr:
                streams.register(child.stderr, selectors.EVENT_READ, log.add)
            while streams.get_map() and time.monotonic() < deadline:
                ended = child.poll() is not None
                ready = streams.select(0 if ended else min(1, _HEARTBEAT))
                if ended and not ready:  # Something that it left running can hold the pipe open.
                    break
                for stream, _ in ready:
                    if chunk := os.read(stream.fd, 1 << 16):
                        stream.data(chunk)
                    else:
                        streams.unregister(stream.fd)
                log.beat()
        try:
            status = child.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            raise Failure(f"Gave up {doing} after {timeout:g} s.\n{log.tail()}".strip()) from None
    return Outcome(status == 0, bytes(answer), log.tail())


@contextlib.contextmanager
def _started(command: Sequence[str], errors: int) -> Iterator[subprocess.Popen[bytes]]:
    try:
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            env={**os.environ, "BUILDKIT_PROGRESS": "plain", "NO_COLOR": "1"},
            preexec_fn=_ending_with_us(),
        )
    except OSError as error:
        raise Failure(f"Cannot run {command[0]}: {error.strerror}.") from None
    with child:
        try:
            yield child
        finally:
            child.terminate()  # First the signal that lets a builder remove its working containers.
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_GRACE)
            child.kill()


def _ending_with_us() -> Callable[[], object] | None:
    """Ansible ends a worker by a signal, after which no clean-up of ours runs."""
    if sys.platform != "linux":
        return None
    import ctypes  # Only a run that starts a builder pays for it.

    return functools.partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGTERM))


class _Log:
    def __init__(self, doing: str, progress: Callable[[str], None]) -> None:
        self._doing, self._progress = doing, progress
        self._lines: deque[str] = deque(maxlen=_TAIL)
        self._unfinished = b""
        self._steps: set[str] = set()
        self._began = self._last_shown = time.monotonic()

    def add(self, chunk: bytes) -> None:
        *lines, rest = re.split(rb"[\r\n]", self._unfinished + chunk)
        self._unfinished = rest[:_LONGEST_LINE]
        for line in filter(None, map(_masked, lines)):
            self._lines.append(line)
            if _STEP.match(line) and line not in self._steps:  # BuildKit repeats a step whenever it returns to it.
                self._steps.add(line)
                self._show(line)

    def beat(self) -> None:
        if time.monotonic() - self._last_shown >= _HEARTBEAT:
            self._show(f"Still {self._doing} ({time.monotonic() - self._began:.0f} s)")

    def tail(self) -> str:
        self.add(b"\n")
        return "\n".join(self._lines)

    def _show(self, line: str) -> None:
        self._last_shown = time.monotonic()
        self._progress(line)


def _masked(raw: bytes) -> str:
    """Without colours, logins, and query strings: a blob's URL can be signed."""
    line = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f]", "", raw.decode(errors="replace"))
    line = re.sub(r"(?<=://)[^/\s]+@", "***@", line)
    line = re.sub(r"""(://[^\s?"']*)\?[^\s"']+""", r"\1?***", line)
    line = re.sub(
        r"(?i)(_auth\w*\s*=\s*|(?:password|token|secret)=|\bbearer |authorization: basic )\S+", r"\1***", line
    )
    line = line.rstrip()
    return line if len(line) <= 500 else f"{line[:250]} ... {line[-250:]}"  # A builder gives the cause last.
