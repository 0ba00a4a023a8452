"""Whether an object that a platform needs is still in service. Waits ask something else: whether it has rolled out."""

from __future__ import annotations

from .simple_kinds import claim_verdict
from .verdict import Object, Observed, Verdict, section

_DATA_AT_STAKE = ". Its data goes as soon as its pod stops, and site.yml --check says how to save it"


def out_of_service(body: Object | None) -> Verdict | None:
    """None if the object alone shows nothing wrong."""
    if not body:
        return Verdict("absent", "it does not exist")
    is_claim = body["kind"] == "PersistentVolumeClaim"
    if since := body["metadata"].get("deletionTimestamp"):
        return Verdict("failed", f"it has been Terminating since {since}{_DATA_AT_STAKE if is_claim else ''}")
    if body["kind"] in ("Deployment", "StatefulSet") and section(body, "spec").get("replicas") == 0:
        return Verdict("failed", "it is scaled to zero", {"wanted": 0})
    if is_claim and (verdict := claim_verdict(Observed(body))).state != "ready":
        return verdict
    return None
