"""The controller. It has no probe, and stays Ready while the API server refuses it everything."""

from __future__ import annotations

from ...._core.errors import some
from ...._readiness.verdict import Verdict
from .common import Symptom


def controller_verdict(workload: Verdict, account: str, lacking: list[str] | None) -> Verdict:
    """`lacking` are the rights that it needs and has not, or None if we may not ask."""
    if workload.state != "ready":
        return workload
    evidence = {**workload.evidence, "lackingRights": lacking}
    if lacking:  # A new binding takes a moment to count.
        return Symptom("failed", f"its ServiceAccount {account} may not {some(lacking)}", evidence)
    rights = "this account may not review its rights" if lacking is None else "it may read pools and write Deployments"
    return Verdict("ready", f"{workload.reason}, and {rights}", evidence)
