"""Runs a command in a container, and streams what goes in or comes out."""

from __future__ import annotations

import contextlib
import json
import math
import select
import struct
import time
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import urlencode

from ..._core.errors import Failure
from ..._core.libraries import may_be_missing
from ..objects import Ref
from .cluster import Cluster
from .sockets import has_unread
from .streams import STREAM_ERRORS, open_stream

with may_be_missing():
    import websocket

_INPUT, _OUTPUT, _ERRORS, _OUTCOME, _CLOSE = 0, 1, 2, 3, 255
# The first that can close a command's input.
_WITH_INPUT = "v5.channel.k8s.io"
_LARGE_FRAME = 1 << 16
_ERRORS_KEPT = 2000
# How long a command may leave its input unread, as a database does while it builds an index.
_STALL_SECONDS = 600
# How long it may work without a word. One that hangs on dead storage would otherwise hold the lock for ever.
_SILENCE_SECONDS = 3600
# containerd may never report the end of a command that leaves input unread. So a shell says it, and takes the rest.
_HAS_ENDED = "agentinfra.kube: the command has ended"
_TAKING_ALL_INPUT = ["sh", "-c", f'"$@"; code=$?; printf "{_HAS_ENDED}" >&2; cat >/dev/null; exit $code', "sh"]


def run_in_pod(cluster: Cluster, pod: Ref, container: str, command: list[str]) -> str | None:
    """For a probe: its output, or None if it could not be run, fell silent or did not exit with 0."""
    with contextlib.suppress(Failure), _Command(cluster, pod, container, command) as running:
        return running.text(running.output(patient=False))
    return None


def read_from_pod(
    cluster: Cluster, pod: Ref, container: str, command: list[str], check: Callable[[], None]
) -> Iterator[bytes]:
    """Fails at its end unless the command exits with 0. `check` may raise at any time to end the wait."""
    with _Command(cluster, pod, container, command, check) as running:
        yield from running.output()


def write_to_pod(
    cluster: Cluster, pod: Ref, container: str, command: list[str], chunks: Iterable[bytes], check: Callable[[], None]
) -> str:
    """Returns the output. If this run is killed, the command sees no more than the end of its input.

    `check` may raise before the command starts, before each chunk, and after. The container must have `sh` and `cat`.
    """
    with _Command(cluster, pod, container, command, check, with_input=True) as running:
        early = running.feed(chunks)
        return running.text([*early, *running.output()])


class _Command:
    def __init__(
        self,
        cluster: Cluster,
        pod: Ref,
        container: str,
        command: list[str],
        check: Callable[[], None] = lambda: None,
        with_input: bool = False,
    ) -> None:
        self._check = check
        self._redactor, self._what = cluster.client.redactor, f"{command[0]} in {pod}"
        self._usual_seconds = cluster.client.request_seconds
        # A ping waits behind the input that the command has not read yet, so a late answer to it says nothing.
        self._answer_seconds = math.inf if with_input else 2 * self._usual_seconds
        # The server answers pings even while the command is silent, so each has its own clock.
        self._answered_at = self._spoke_at = 0.0
        self._errors = self._outcome = b""
        self._stream_is_over = False
        channels = dict.fromkeys(["stdout", "stderr", *(["stdin"] if with_input else [])], "true")
        words = [*_TAKING_ALL_INPUT, *command] if with_input else command
        path = f"exec?{urlencode({'container': container, 'command': words, **channels}, doseq=True)}"
        check()
        with self._naming_the_command():
            self._stream = open_stream(cluster, pod, path, *([_WITH_INPUT] if with_input else []))

    def __enter__(self) -> _Command:
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.shutdown()

    def text(self, chunks: Iterable[bytes]) -> str:
        return self._redactor.scrub(b"".join(chunks).decode(errors="replace"))

    def output(self, patient: bool = True) -> Iterator[bytes]:
        """A `patient` reader lets the command work in silence, while pings keep the connection open."""
        self._answered_at = self._spoke_at = time.monotonic()
        while not self._stream_is_over:
            self._check()
            seconds = _SILENCE_SECONDS if patient and not self._shell_saw_the_end() else self._usual_seconds
            if time.monotonic() - self._spoke_at >= seconds:
                raise self._failure(f"it has neither ended nor printed anything for {seconds:g} s")
            with self._naming_the_command():
                data = self._receive_or_ping()
            if data:
                yield data
                self._answered_at = self._spoke_at = time.monotonic()
        with self._naming_the_command():
            outcome = json.loads(self._outcome or b'{"message": "the connection closed before it had ended"}')
        if outcome.get("status") != "Success":
            raise self._failure(outcome.get("message"))

    def feed(self, chunks: Iterable[bytes]) -> list[bytes]:
        """Returns the output so far, which is read so that the command never waits to write it."""
        early: list[bytes] = []
        is_whole = True
        self._stream.settimeout(_STALL_SECONDS)
        for chunk in chunks:
            with self._naming_the_command():
                early += self._take_news()
            self._check()
            if self._stream_is_over or self._shell_saw_the_end() or not self._send(_INPUT, chunk):
                is_whole = False
                break
        if not self._stream_is_over:
            self._send(_CLOSE, bytes([_INPUT]))
        self._stream.settimeout(self._usual_seconds)
        if is_whole:
            return early
        list(self.output(patient=False))
        raise Failure(f"{self._what} ended before it had read all of its input.")

    def _send(self, channel: int, data: bytes) -> bool:
        """False if the other end has gone. It has then usually said why."""
        try:
            if len(data) < _LARGE_FRAME or not self._stream.sock:
                self._stream.send_binary(bytes([channel]) + data)
            else:
                # The library masks in Python, at a third of the line's speed. A key of zeros leaves the data as it is.
                self._stream.sock.sendall(struct.pack("!BBQ4xB", 0x82, 0xFF, 1 + len(data), channel))
                self._stream.sock.sendall(data)
        except (TimeoutError, websocket.WebSocketTimeoutException):
            with contextlib.suppress(*STREAM_ERRORS):
                self._take_news()
            raise self._failure(f"it has taken no input for {_STALL_SECONDS} s") from None
        except STREAM_ERRORS:
            return False
        return True

    def _shell_saw_the_end(self) -> bool:
        return _HAS_ENDED.encode() in self._errors

    def _failure(self, cause: object) -> Failure:
        errors = self._errors.decode(errors="replace").replace(_HAS_ENDED, "")
        said = self._redactor.scrub_log(f"{cause}\n{errors}")
        return Failure(f"{self._what} failed: {said.strip()}")

    def _take_news(self) -> list[bytes]:
        """The output that has arrived."""
        news, sock = [], self._stream.sock
        while sock and not self._stream_is_over and (has_unread(sock) or select.select([sock], [], [], 0)[0]):
            news.append(self._receive())
        return news

    def _receive_or_ping(self) -> bytes:
        try:
            return self._receive()
        except websocket.WebSocketTimeoutException:
            if time.monotonic() - self._answered_at >= self._answer_seconds:
                raise
            if self._stream.sock and select.select([], [self._stream.sock], [], 0)[1]:
                self._stream.ping()
            return b""

    def _receive(self) -> bytes:
        opcode, frame = self._stream.recv_data(control_frame=True)
        self._answered_at = time.monotonic()
        self._stream_is_over = opcode == websocket.ABNF.OPCODE_CLOSE
        if opcode != websocket.ABNF.OPCODE_BINARY or len(frame) < 2:
            return b""
        channel, data, self._spoke_at = frame[0], bytes(frame[1:]), time.monotonic()
        if channel == _ERRORS:
            self._errors = (self._errors + data)[-_ERRORS_KEPT:]
        elif channel == _OUTCOME:
            self._outcome, self._stream_is_over = data, True
        return data if channel == _OUTPUT else b""

    @contextlib.contextmanager
    def _naming_the_command(self) -> Iterator[None]:
        try:
            yield
        except (*STREAM_ERRORS, ValueError) as error:
            raise Failure(self._redactor.scrub(f"The connection to {self._what} failed: {error}")) from None
