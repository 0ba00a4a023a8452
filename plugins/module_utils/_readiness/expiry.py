"""Holds a certificate to `agentinfra_min_days`."""

from __future__ import annotations

from dataclasses import replace

from .verdict import Verdict, epoch

_DAY_SECONDS = 86_400


def with_days_left(verdict: Verdict, now: float, min_days: int | None) -> Verdict:
    """A certificate's verdict has `expires` in its evidence. Any other is returned as it is."""
    if not (expires := verdict.evidence.get("expires")):
        return verdict
    days = int((epoch(expires) - now) // _DAY_SECONDS)
    verdict = replace(verdict, evidence={**verdict.evidence, "days_left": days})
    if verdict.state != "ready" or days >= (min_days or 0):
        return verdict
    reason = f"{verdict.reason}, and agentinfra_min_days asks for {min_days} days"
    return replace(verdict, state="failed", reason=reason)
