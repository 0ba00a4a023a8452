"""Evaluators for claims, Namespaces and CRDs."""

from __future__ import annotations

from .verdict import Observed, Verdict, condition, section


def claim_verdict(observed: Observed) -> Verdict:
    phase = observed.status.get("phase")
    evidence = {"phase": phase, "storageClassName": observed.spec.get("storageClassName")}
    if phase == "Bound":
        return Verdict("ready", "it is bound", evidence)
    if phase == "Lost":
        return Verdict("failed", "its volume is lost", evidence)
    on_demand = (observed.storage_class or {}).get("volumeBindingMode") == "WaitForFirstConsumer"
    if on_demand and "volume.kubernetes.io/selected-node" not in section(observed.body, "metadata", "annotations"):
        return Verdict("pending", "it binds when a pod first uses it", {**evidence, "awaitsConsumer": True}, idle=True)
    events = observed.events_of(observed.body)
    unclassed = "" if observed.spec.get("storageClassName") else ", and it has no storage class"
    cause = f": {events[-1].get('message')}" if events else unclassed
    return Verdict("pending", f"it is not bound{cause}", evidence)


def namespace_verdict(observed: Observed) -> Verdict:
    phase = observed.status.get("phase")
    return Verdict("ready" if phase == "Active" else "pending", f"its phase is {phase}", {"phase": phase})


def definition_verdict(observed: Observed) -> Verdict:
    if clash := condition(observed.body, "NamesAccepted", "False"):
        return Verdict("failed", f"its names are not accepted: {clash.get('message')}")
    if condition(observed.body, "Established") and condition(observed.body, "NamesAccepted"):
        return Verdict("ready", "it is established")
    return Verdict("pending", "it is not established yet")
