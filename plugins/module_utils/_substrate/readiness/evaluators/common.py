"""What several evaluators share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ...._kube.objects import Object, Ref, dig
from ...._readiness.verdict import Verdict
from ...live.workloads import images

_WORST_FIRST = ("failed", "skewed", "draining", "absent", "pending", "unknown", "ready")


@dataclass(frozen=True)
class Symptom(Verdict):
    """A bad answer that also occurs for a moment after a rollout, so a wait gives it time to clear."""


@dataclass(frozen=True)
class Reconnecting(Symptom):
    """It only cannot reach the API, which it may not have dialled again since that was last down."""


def is_forbidden(failure: str) -> bool:
    """This account may not look, which says nothing of the component."""
    return "API server answered 403" in failure


def worst(verdicts: Iterable[Verdict]) -> Verdict | None:
    """The gravest state, with the reasons of all that share it."""
    ranked = sorted(verdicts, key=lambda verdict: _WORST_FIRST.index(verdict.state))
    if not ranked:
        return None
    reasons = list(dict.fromkeys(verdict.reason for verdict in ranked if verdict.state == ranked[0].state))
    more = f"; and {len(reasons) - 5} more" if len(reasons) > 5 else ""
    return type(ranked[0])(ranked[0].state, "; ".join(reasons[:5]) + more, ranked[0].evidence)


def workload_verdict(wanted: Object, live: Object | None, rollout: Verdict) -> Verdict:
    """Rolled out at the current generation, on the wanted images. `rollout` is the verdict for its kind."""
    if not live:
        return rollout
    running = images(live)
    for name, image in images(wanted).items():
        if running.get(name) != image:
            return Verdict("skewed", f"its container {name} has the image {running.get(name)}, and not {image}")
    if rollout.state == "ready" and rollout.evidence.get("wanted") == 0:
        return Verdict("failed", f"it is scaled to zero{_how_to_scale_up(wanted)}", rollout.evidence)
    return Verdict(rollout.state, rollout.reason, {**rollout.evidence, "images": running})


def _how_to_scale_up(wanted: Object) -> str:
    """Where the manifest has no `replicas`, the count is an autoscaler's or a person's, and a converge keeps it."""
    ref, replicas = Ref.of(wanted), dig(wanted, "spec", "replicas")
    if replicas is None:
        command = f"kubectl -n {ref.namespace} scale {ref.kind.lower()}/{ref.name} --replicas=1"
        return f". site.yml leaves its replicas alone, so run `{command}`"
    return ". site.yml scales it up again" if replicas else ", as its manifest asks"
