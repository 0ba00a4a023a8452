"""Evaluators for kinds that are judged by what their controller reports."""

from __future__ import annotations

import json

from .verdict import Object, Observed, Verdict, condition, section

_V1_CONDITIONS = "autoscaling.alpha.kubernetes.io/conditions"


def autoscaler_verdict(observed: Observed) -> Verdict:
    body = observed.body
    if annotated := section(body, "metadata", "annotations").get(_V1_CONDITIONS):
        body = {"status": {"conditions": json.loads(annotated)}}
    evidence = {name: observed.status.get(name, 0) for name in ("currentReplicas", "desiredReplicas")}
    trouble = condition(body, "AbleToScale", "False") or condition(body, "ScalingActive", "False")
    if trouble.get("reason") == "ScalingDisabled":
        return Verdict("ready", "it stands by while its target is scaled to zero", evidence)
    if trouble:
        return Verdict("pending", f"it cannot scale{_said(trouble)}", evidence)
    if condition(body, "ScalingActive"):
        return Verdict("ready", "it reads its metrics and can scale its target", evidence)
    return Verdict("pending", "it has not read its metrics yet", evidence)


def ingress_verdict(observed: Observed) -> Verdict:
    points = section(observed.status, "loadBalancer").get("ingress") or []
    addresses = [address for point in points if (address := point.get("hostname") or point.get("ip"))]
    if addresses:
        return Verdict("ready", f"its address is {', '.join(addresses)}", {"addresses": addresses})
    return Verdict("pending", "no ingress controller has given it an address", {"addresses": []})


def api_service_verdict(observed: Observed) -> Verdict:
    return condition_verdict(observed, "Available") or Verdict("pending", "it has no Available condition yet")


def volume_verdict(observed: Observed) -> Verdict:
    phase = observed.status.get("phase")
    if phase == "Failed":
        return Verdict("failed", f"it could not be reclaimed{_said(observed.status)}", {"phase": phase})
    return Verdict("ready" if phase in ("Available", "Bound") else "pending", f"its phase is {phase}", {"phase": phase})


def condition_verdict(observed: Observed, kind: str = "Ready") -> Verdict | None:
    """None if it has no such condition. Only `Stalled` says that a controller has given up."""
    if condition(observed.body, kind):
        return Verdict("ready", f"its {kind} condition is True", {kind: "True"})
    for status in ("False", "Unknown"):
        if found := condition(observed.body, kind, status):
            if stalled := condition(observed.body, "Stalled"):
                return Verdict("failed", f"it has stalled{_said(stalled)}", {kind: status})
            return Verdict("pending", f"its {kind} condition is {status}{_said(found)}", {kind: status})
    return None


def _said(report: Object) -> str:
    return "".join(f": {report[key]}" for key in ("reason", "message") if report.get(key))
