"""Carries out a plan under the lock: record the intent, write, confirm, and undo the writes if one of them fails."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from ..._core.errors import Failure
from ..._core.results import Kept
from ..._kube.apply.writer import Writer
from ..._kube.client.cluster import concurrently
from ..canonical import differing_fields
from ..ledger import Entry, Ledger
from ..records import SIDES, Key, Record, Shift, Side
from ..servers import checked_writes
from ..servers.server import Server, caveats
from .decisions import Decision

_MOST_FAILURES = 8


def check_room(ledger: Ledger, steps: list[Decision], owner: str, protos: Mapping[str, str]) -> None:
    """A batch that adds nothing always passes, so that a full ledger can be emptied."""
    if any(step.outcome in ("created", "updated") for step in steps):
        draft = replace(ledger, entries=dict(ledger.entries))
        _record_intents(draft, steps, owner, protos)
        draft.check_room()


class Batch:
    def __init__(
        self,
        writer: Writer,
        ledger: Ledger,
        servers: Mapping[Side, Server],
        owner: str,
        protos: Mapping[str, str],
    ) -> None:
        self._writer, self._task, self._ledger, self._servers = writer, writer.task, ledger, servers
        self._owner, self._protos = owner, protos
        self._failures: dict[Key, str] = {}
        self._in_doubt: set[Key] = set()
        # Each record as the server stored it.
        self.written: dict[Key, Record] = {}

    def write(self, steps: list[Decision]) -> None:
        sent = [step for step in steps if step.sends]
        _record_intents(self._ledger, steps, self._owner, self._protos)
        self._save()
        self._task.result["changed"] = True
        for side in SIDES:
            concurrently(self._send, [step for step in sent if step.key.side == side])
        if self._failures:
            raise Failure(self._roll_back(sent))
        self._save()

    def remove(self, records: list[Record], consent: bool = False) -> tuple[dict[Key, str], dict[Key, str]]:
        """Delete what the rules allow, asking them afresh. Returns why records were kept, and why others failed."""
        kept: dict[Key, str] = {}
        failed: dict[Key, str] = {}
        for side, server in self._servers.items():
            if not (group := [record for record in records if record.key.side == side]):
                continue
            try:
                objections = server.objections(group, consent)
            except Failure as failure:
                failed |= {record.key: str(failure) for record in group}
                continue
            for key, objection in objections.items():
                (failed if objection.in_use and consent else kept)[key] = objection.reason
            failed |= self._each(self._delete, [record for record in group if record.key not in objections])
        return kept, failed

    def _save(self) -> None:
        self._ledger.save(self._writer)

    def _send(self, step: Decision) -> None:
        key, wanted, server = step.key, step.wanted, self._servers[step.key.side]
        if wanted is None or self._failures:
            return
        try:
            resumed = bool(step.recorded and step.recorded.intent == wanted.digest)
            stored = self.written[key] = checked_writes.put(server, wanted, step.live, self._writer.check, resumed)
        except Failure as failure:
            self._failures[key] = str(failure)
            if isinstance(failure, checked_writes.InDoubt):
                self._in_doubt.add(key)
            return
        entry = Entry(self._owner, self._protos[key.side], stored.digest, stored.identity)
        if stored.digest != wanted.digest:
            fields = differing_fields(wanted.message, stored.message)
            if server.overwrites:
                self._failures[key] = (
                    f"the server stored other values for {fields}. "
                    "Check that it was built from the commit in registration_ax_commit (a module's commit)"
                )
            else:
                entry = replace(entry, digest=wanted.digest, stored=stored.digest)
                self._task.warn(f"The server stored {key} with its own values for {fields}.")
        self._ledger.set(key, entry)

    def _delete(self, record: Record) -> None:
        checked_writes.delete(self._servers[record.key.side], record, self._writer.check)
        self._ledger.set(record.key, None)

    def _restore(self, earlier: Record) -> None:
        key = earlier.key
        stored = checked_writes.put(self._servers[key.side], earlier, self.written[key], self._writer.check)
        self._ledger.set(key, Entry(self._owner, self._protos[key.side], stored.digest, stored.identity))
        if stored.digest != earlier.digest:
            raise Failure(f"the server stored other values for {differing_fields(earlier.message, stored.message)}")

    def _each(self, action: Callable[[Record], None], records: list[Record]) -> dict[Key, str]:
        """Goes on after a failure, but not after many: a server that hangs would cost a deadline for each record."""
        failed: dict[Key, str] = {}

        def attempt(record: Record) -> None:
            try:
                if len(failed) >= _MOST_FAILURES:
                    raise Failure("it was not tried, after so many failures")
                action(record)
            except Failure as failure:
                failed[record.key] = str(failure)

        concurrently(attempt, records)
        return failed

    def _roll_back(self, sent: list[Decision]) -> str:
        for step in sent:
            if step.key not in self.written and step.key not in self._in_doubt:
                # An earlier run's intent to create stays, as its call may yet arrive.
                self._ledger.set(step.key, step.settled or step.recorded)
        earlier = [step.live for step in sent if step.live and step.key in self.written]
        new = [self.written[step.key] for step in sent if not step.live and step.key in self.written]
        for record in earlier:
            _intend(self._ledger, record, self._owner, self._protos)
        kept = dict.fromkeys(self._in_doubt, "it may have been written. The next run finds out")
        lines = ["Registration failed:", *_bullets(self._failures)]
        undone = {}
        try:
            self._save()
            kept |= self._each(self._restore, earlier)
            for reasons in self.remove(new):
                kept |= reasons
            undone = {record.key: "its earlier content was restored" for record in earlier if record.key not in kept}
            undone |= {record.key: "it was removed again" for record in new if record.key not in kept}
            self._save()
            restored = {record.key: record for record in earlier}
            shifts = [Shift(key, self.written[key], restored.get(key)) for key in undone]
            undone |= {key: f"{undone[key]}, but {said}" for key, said in caveats(self._servers, shifts).items()}
        except Failure as failure:
            lines.append(f"The rollback stopped: {failure}")
            kept = {key: "the rollback stopped" for key in self.written if key not in undone} | kept
        for name, heading, reasons in (("undone", "Undone:", undone), ("kept", "Kept:", kept)):
            self._task.result[name] = [
                Kept(str(key), reason, key.as_result()).as_result() for key, reason in sorted(reasons.items())
            ]
            lines += [heading, *_bullets(reasons)] if reasons else []
        return "\n".join(lines if undone or kept else [*lines, "No record was changed."])


def _record_intents(ledger: Ledger, steps: list[Decision], owner: str, protos: Mapping[str, str]) -> None:
    for step in steps:
        ledger.set(step.key, step.settled)
        if step.sends and step.wanted:
            _intend(ledger, step.wanted, owner, protos)


def _intend(ledger: Ledger, record: Record, owner: str, protos: Mapping[str, str]) -> None:
    entry = ledger.entries.get(record.key) or Entry(owner, protos[record.key.side])
    ledger.set(record.key, replace(entry, intent=record.digest))


def _bullets(reasons: dict[Key, str]) -> list[str]:
    return [f"- {key}: {reason}" for key, reason in sorted(reasons.items())]
