"""Waits for records to be ready, and stops as soon as one has failed."""

from __future__ import annotations

import time
from collections.abc import Mapping

from ..._core.errors import refuse
from ..._core.task import Task
from ..._kube.client.http import Unavailable
from ..._readiness.verdict import Verdict
from ..._upstream.channel import RpcError
from ..records import Key, Record, Side
from ..servers.server import Server
from .decisions import Decision

DEFAULT_SECONDS = 300
_QUIET_SECONDS, _REMIND_SECONDS = 5, 20


def wait_until_ready(task: Task, servers: Mapping[Side, Server], steps: list[Decision], seconds: int | None) -> None:
    seconds = seconds or DEFAULT_SECONDS
    records = {record.key: record for step in steps if (record := step.stored or step.live)}
    verdicts: dict[Key, Verdict] = {}
    for side, server in servers.items():
        verdicts |= server.judge([record for key, record in records.items() if key.side == side])

    def lines(*states: str) -> list[str]:
        return [f"{key} is {found.state}: {found.reason}" for key, found in verdicts.items() if found.state in states]

    started = time.monotonic()
    remind_at, pause = started + _QUIET_SECONDS, 0.2
    try:
        while True:
            refuse("Registered, but these will not become ready:", lines("failed", "absent"))
            if not (waiting := lines("pending")):
                break
            if time.monotonic() - started >= seconds:
                refuse(f"Registered, but not ready after {seconds} s:", waiting)
            if time.monotonic() >= remind_at:
                remind_at = time.monotonic() + _REMIND_SECONDS
                task.progress(f"Waiting for {len(waiting)} of {len(records)} records. {waiting[0]}")
            time.sleep(pause)
            pause = min(2, pause * 1.5)
            for side, server in servers.items():
                pending = [records[key] for key in verdicts if key.side == side and verdicts[key].state == "pending"]
                verdicts |= _look_again(server, pending)
    finally:
        task.result["readiness"] = [describe(key, verdicts[key]) for key in records]
    for line in lines("unknown"):
        task.warn(f"Not waited for: {line}")


def describe(key: Key, verdict: Verdict) -> dict[str, str]:
    return {**key.as_result(), "state": verdict.state, "reason": verdict.reason}


def _look_again(server: Server, records: list[Record]) -> dict[Key, Verdict]:
    keys = {record.key for record in records}
    try:
        live = server.read(keys, expected=keys)
        verdicts = server.judge([live[record.key] for record in records if live.get(record.key) == record])
    except (RpcError, Unavailable) as failure:  # A server may restart during a long wait.
        return dict.fromkeys(keys, Verdict("pending", str(failure)))
    return {key: verdicts.get(key) or Verdict("absent", "someone else deleted or changed it meanwhile") for key in keys}
