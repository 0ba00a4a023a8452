"""The database's schema version. No RPC reports it, so the best evidence to be had is used and named."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ...._readiness.verdict import Verdict

_FAILED, _READY = "migrations failed", "migrations ready"
_CURRENT = re.compile(r"current_version\"?[=:]\s*\"?(\d+)")


@dataclass(frozen=True)
class MigrationEvidence:
    # The highest applied version in the bundled database's own ledger.
    ledger: int | None = None
    # By name, the start of the log of each API server pod on the wanted image.
    ready_logs: dict[str, str] = field(default_factory=dict)
    unready_logs: dict[str, str] = field(default_factory=dict)


def migration_verdict(seen: MigrationEvidence, wanted: int, newest_run: int) -> Verdict:
    """`newest_run` is ahead of `wanted` after a rollback, which leaves the schema as it is."""
    if not wanted:
        return Verdict("unknown", "the source has no migration files to compare with")
    for pod, log in seen.unready_logs.items():
        if (line := _last_line(log, _FAILED)) and not _last_line(log, _READY):
            evidence = {"used": "log", "wanted": wanted, "applied": seen.ledger}
            return Verdict("failed", f"the migration to version {wanted} failed in pod {pod}: {line[:500]}", evidence)
    if seen.ledger is not None:
        return _compared(seen.ledger, wanted, newest_run, "ledger", "the database's table of migrations")
    for pod, log in seen.ready_logs.items():
        if logged := _CURRENT.search(_last_line(log, _READY)):
            return _compared(int(logged[1]), wanted, newest_run, "log", f"the log of pod {pod}")
    for pod in seen.ready_logs:
        reason = f"version {wanted} is inferred: pod {pod} has the wanted image, and is Ready only after migrating"
        return Verdict("ready", reason, {"used": "ready pod", "wanted": wanted, "applied": None})
    reason = "there is no evidence: the database could not be asked, and no API server pod on the wanted image is Ready"
    return Verdict("unknown", reason, {"used": None, "wanted": wanted, "applied": None})


def _compared(applied: int, wanted: int, newest_run: int, used: str, witness: str) -> Verdict:
    evidence = {"used": used, "wanted": wanted, "applied": applied}
    found = f"the schema is at version {applied}, according to {witness}"
    if applied == wanted:
        return Verdict("ready", found, evidence)
    if applied < wanted:
        return Verdict("pending", f"{found}, and the source's newest is {wanted}", evidence)
    if applied <= newest_run:
        return Verdict("ready", f"{found}; a rollback retained it, and the source's newest is {wanted}", evidence)
    return Verdict("skewed", f"{found}, which is ahead of the source's newest, {wanted}", evidence)


def _last_line(log: str, words: str) -> str:
    return next((line.strip() for line in reversed(log.splitlines()) if words in line), "")
