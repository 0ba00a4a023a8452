"""The API server: rolled out, answering an authenticated call, and built from the pinned commit."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...._readiness.verdict import Verdict
from .common import Symptom, is_forbidden

_COMMIT = re.compile(r"\bcommit=([0-9a-f]{7,40})(-dirty)?")


@dataclass(frozen=True)
class ApiProbe:
    pod: str
    # Why the call failed, or "".
    failure: str = ""
    code: str = ""
    # What `ateapi --version` printed.
    version: str = ""
    proto_differences: tuple[str, ...] = ()


def api_verdict(workload: Verdict, probe: ApiProbe | None, commit: str, issuer: str) -> Verdict:
    if workload.state != "ready":
        return workload
    if probe is None:
        return Verdict("pending", "it has no ready pod to call")
    reported = _COMMIT.search(probe.version)
    evidence = {**workload.evidence, "pod": probe.pod, "commit": reported[1] if reported else None}
    if probe.code == "UNAUTHENTICATED":
        return Symptom(
            "failed", f"pod {probe.pod} refuses our token; it should trust {issuer}. {probe.failure}", evidence
        )
    if is_forbidden(probe.failure):
        return Verdict("unknown", f"this account may not call it: {probe.failure}")
    if probe.failure:
        reason = f"pod {probe.pod} is Ready, but a call that reads the database fails: {probe.failure}"
        return Symptom("failed", reason, {**evidence, "databaseUnread": True})
    if reported and not commit.startswith(reported[1]):
        return Verdict("skewed", f"pod {probe.pod} was built from commit {reported[1]}, and not {commit}", evidence)
    if probe.proto_differences:
        differences = "; ".join(probe.proto_differences[:5])
        return Verdict("skewed", f"pod {probe.pod} was built from another proto: {differences}", evidence)
    build = f"it reports the pinned commit{' with local changes' if reported[2] else ''}" if reported else ""
    reason = f"an authenticated call over verified TLS read the database; {build or 'it reports no commit'}"
    return Verdict("ready", reason, evidence)
