"""Waits for records to be ready, and stops as soon as one has failed."""

from __future__ import annotations

from collections.abc import Mapping

from ..._core.errors import Unavailable
from ..._core.task import Task
from ..._readiness.verdict import Verdict
from ..._readiness.waiting import wait_for_verdicts
from ..._upstream.channel import RpcError
from ..records import Key, Record, Side
from ..servers.server import Server
from .decisions import Decision

DEFAULT_SECONDS = 300


def wait_until_ready(task: Task, servers: Mapping[Side, Server], steps: list[Decision], seconds: int | None) -> None:
    seconds = seconds or DEFAULT_SECONDS
    records = {record.key: record for step in steps if (record := step.stored or step.live)}
    verdicts: dict[Key, Verdict] = {}
    for side, server in servers.items():
        verdicts |= server.judge([record for key, record in records.items() if key.side == side])

    def unready() -> list[Key]:
        return [key for key, found in verdicts.items() if found.state in ("pending", "failed", "absent")]

    def line(key: Key) -> str:
        return f"{key} is {verdicts[key].state}: {verdicts[key].reason}"

    def look_again(waiting: list[Key]) -> list[Key]:
        for side, server in servers.items():
            verdicts.update(_look_again(server, [records[key] for key in waiting if key.side == side]))
        return unready()

    def explain(keys: list[Key], timed_out: bool) -> str:
        heading = f"not ready after {seconds} s" if timed_out else "these will not become ready"
        return "\n- ".join([f"Registered, but {heading}:", *map(line, keys)])

    try:
        wait_for_verdicts(
            unready(),
            look_again,
            is_hopeless=lambda key: verdicts[key].state != "pending",
            explain=explain,
            remind=lambda waiting: f"Waiting for {len(waiting)} of {len(records)} records. {line(waiting[0])}",
            seconds=seconds,
            progress=task.progress,
            check=task.require_playbook,
        )
    finally:
        task.result["readiness"] = [describe(key, verdicts[key]) for key in records]
    for key in verdicts:
        if verdicts[key].state == "unknown":
            task.warn(f"Not waited for: {line(key)}")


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
