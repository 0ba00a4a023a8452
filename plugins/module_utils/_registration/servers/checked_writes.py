"""One write, made only while the record is as it was seen. Neither server takes a precondition, so this reads first."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable

from ..._core.errors import Failure
from ..._upstream.channel import RpcError
from ..records import Record
from ..steps.decisions import could_be
from .server import Server

_ATTEMPTS = 3
_PASSING = ("UNAVAILABLE", "ABORTED")


class InDoubt(Failure):
    """The write was sent, and may have happened or may yet. Any other failure means that it did not."""


def put(
    server: Server, wanted: Record, seen: Record | None, check: Callable[[], None], resumed: bool = False
) -> Record:
    """Returns the record as stored. `resumed` says that an earlier run may have sent the same."""
    doubt = resumed
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            check()
            if server.overwrites or attempt > 1:
                now = server.get(wanted.key)
                if doubt and now and could_be(wanted, now):
                    return now
                if now != seen:
                    raise Failure("someone else wrote it just now")
        except Failure as failure:
            raise (InDoubt if doubt else Failure)(str(failure)) from None
        try:
            stored = server.put(wanted)
        except RpcError as error:
            doubt = doubt or not error.refused
            with contextlib.suppress(Failure):
                if doubt and (now := server.get(wanted.key)) and could_be(wanted, now):
                    return now
            if error.code not in _PASSING or attempt == _ATTEMPTS:
                raise (InDoubt if doubt else Failure)(str(error)) from None
            time.sleep(0.2 * attempt)
        else:
            return stored or _read_back(server, wanted)
    raise AssertionError


def delete(server: Server, seen: Record, check: Callable[[], None]) -> None:
    for attempt in range(1, _ATTEMPTS + 1):
        check()
        now = server.get(seen.key)
        if now is None:
            return
        if now != seen:
            raise Failure("someone else wrote it just now")
        try:
            server.delete(seen)
        except RpcError as error:
            if not error.refused and server.get(seen.key) is None:
                return
            if error.code not in _PASSING or attempt == _ATTEMPTS:
                raise
            time.sleep(0.2 * attempt)
        else:
            if server.get(seen.key) == seen:
                raise Failure("the server agreed to delete it, and still has it")
            return


def _read_back(server: Server, wanted: Record) -> Record:
    try:
        stored = server.get(wanted.key)
    except Failure as failure:
        raise InDoubt(f"it could not be read back: {failure}") from None
    if stored is None:
        raise InDoubt("the server accepted it, and does not have it")
    return stored
