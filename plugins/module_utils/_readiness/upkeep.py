"""Whether an object that a platform needs is still in service. Waits ask something else: whether it has rolled out."""

from __future__ import annotations

from .simple_kinds import claim_verdict
from .verdict import Object, Observed, Verdict, section


def out_of_service(body: Object | None) -> Verdict | None:
    """None if the object alone shows nothing wrong."""
    if not body:
        return Verdict("absent", "it does not exist")
    kind = body["kind"]
    if since := body["metadata"].get("deletionTimestamp"):
        cost = ". Its data goes as soon as its pod stops, and site.yml --check says how to save it"
        return Verdict(
            "failed", f"it has been Terminating since {since}{cost if kind == 'PersistentVolumeClaim' else ''}"
        )
    if kind in ("Deployment", "StatefulSet") and section(body, "spec").get("replicas") == 0:
        return Verdict("failed", "it is scaled to zero", {"wanted": 0})
    if kind == "PersistentVolumeClaim" and (verdict := claim_verdict(Observed(body))).state != "ready":
        return verdict
    return None
