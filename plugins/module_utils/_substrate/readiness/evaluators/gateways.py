"""The router and the egress gateway, by their own health endpoints."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from ...._kube.objects import dig
from ...._readiness.verdict import Verdict
from .common import Reconnecting, Symptom, is_forbidden


@dataclass(frozen=True)
class Answer:
    # 0 if there was none, and then `text` says why.
    status: int
    text: str
    # Masks what is quoted from a page. Masked as a whole, the page might not parse.
    scrub: Callable[[str], str] = str


def router_verdict(workload: Verdict, answers: Mapping[str, Answer]) -> Verdict:
    """Its status page answers 200 whatever its health, so the fields decide."""
    faults = {pod: _router_fault(answer) for pod, answer in answers.items()}
    kind = _symptom(answers.values())
    return _verdict(workload, faults, kind, "its status page reports every part healthy")


def egress_verdict(workload: Verdict, answers: Mapping[str, Answer], sidecars: Mapping[str, Answer]) -> Verdict:
    """Envoy is live even while its sidecar, which has the router's status page, cannot ask the API about an actor."""
    faults = {pod: _envoy_fault(answer) for pod, answer in answers.items()}
    kind = Symptom if any(faults.values()) else _symptom(sidecars.values())
    for pod, answer in sidecars.items():
        if not faults.get(pod) and (fault := _router_fault(answer)):
            faults[pod] = f"its sidecar: {fault}"
    sidecar = ", and its sidecar that every part is healthy" if sidecars else ""
    return _verdict(workload, faults, kind, f"Envoy reports that it is live{sidecar}")


def _verdict(workload: Verdict, faults: Mapping[str, str], kind: type[Symptom], healthy: str) -> Verdict:
    if workload.state != "ready":
        return workload
    if not faults:
        return Verdict("pending", "it has no ready pod to ask")
    if refusal := next(filter(is_forbidden, faults.values()), ""):
        return Verdict("unknown", f"this account may not ask it: {refusal}")
    evidence = {**workload.evidence, "pods": sorted(faults)}
    unhealthy = "; ".join(f"pod {pod} is unhealthy: {fault}" for pod, fault in faults.items() if fault)
    return kind("failed", unhealthy, evidence) if unhealthy else Verdict("ready", healthy, evidence)


def _symptom(pages: Iterable[Answer]) -> type[Symptom]:
    faulty = map(_unhealthy_parts, filter(_router_fault, pages))
    return Reconnecting if all(set(parts or ()) == {"ate_api"} for parts in faulty) else Symptom


def _quoted(answer: Answer) -> str:
    return answer.scrub(answer.text).strip()[:100]


def _no_page(answer: Answer) -> str:
    if answer.status == 200:
        return ""
    return f"it answers {answer.status} {_quoted(answer)}" if answer.status else answer.text


def _envoy_fault(answer: Answer) -> str:
    return _no_page(answer) or ("" if answer.text.strip() == "LIVE" else f"Envoy is {_quoted(answer)}")


def _router_fault(answer: Answer) -> str:
    if (parts := _unhealthy_parts(answer)) is None:
        return _no_page(answer) or "its status page has no health section"
    return ", ".join(f"{name} ({answer.scrub(message)})" for name, message in parts.items())


def _unhealthy_parts(answer: Answer) -> dict[str, str] | None:
    try:
        parts = dig(json.loads(answer.text), "health")
    except ValueError:
        parts = None
    if answer.status != 200 or not parts or not isinstance(parts, dict):
        return None
    unhealthy = (name for name, part in parts.items() if dig(part, "healthy") is not True)
    return {name: str(dig(parts[name], "message") or "no message") for name in unhealthy}
