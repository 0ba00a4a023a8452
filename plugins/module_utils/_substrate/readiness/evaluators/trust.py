"""The key pools, and the signer that publishes their roots and signs with them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from ...._core.errors import some
from ...._kube.objects import Object, Ref, dig, labels_of
from ...._readiness.verdict import Verdict, epoch
from ...live.keys import JWT_POOL, damage, roots
from ...live.trust_bundles import published_roots
from ...names import SIGNERS
from ...renewal.progress import BEFORE_SWITCH, VARIABLE, Renewal
from .common import Symptom

WARN_BEFORE = timedelta(days=45)
# A signer that works takes a moment.
_SIGNING_SECONDS = 10
_RUNBOOK = "docs/substrate-runbooks.md"


def key_pool_verdict(ref: Ref, pool: Object | None, now: datetime) -> Verdict:
    if not pool:
        return Verdict("absent", "it does not exist")
    if trouble := damage(ref, pool):
        advice = "Restore the Secret, or run site.yml to see what replacing it costs"
        return Verdict("failed", f"it is not a key pool: {trouble}. {advice}")
    if ref == JWT_POOL:
        return Verdict("ready", "its key does not expire", {"expires": None})
    end, renewal = roots(pool)[0].not_valid_after_utc, Renewal.of(pool)
    evidence = {
        "expires": f"{end:%Y-%m-%dT%H:%M:%SZ}",
        "expiresSoon": end - now < WARN_BEFORE,
        "renewal": renewal.step if renewal else None,
    }
    if end <= now:
        advice = f"It is too late to renew it by overlap. See {_RUNBOOK}, Replacing a key pool"
        return Verdict("failed", f"its root expired on {end:%Y-%m-%d}. {advice}", evidence)
    progress = ""
    if renewal:
        progress = "; site.yml has yet to drop the old one" if renewal.has_switched else "; a new one does not sign yet"
    return Verdict("ready", f"its root expires on {end:%Y-%m-%d}{progress}", evidence)


def expiry_warning(ref: Ref, verdict: Verdict) -> str:
    if verdict.state != "ready" or not verdict.evidence.get("expiresSoon"):
        return ""
    advice = f"Set {VARIABLE} to a new value and run site.yml to renew it"
    if verdict.evidence["renewal"] in BEFORE_SWITCH:
        advice = f"Run site.yml, which goes on with the renewal that {VARIABLE} began, or says what holds it up"
    return f"{ref}: {verdict.reason}. {advice}. See {_RUNBOOK}, Renewing the keys."


def overdue(requests: Sequence[Object], now: float) -> list[Object]:
    """The PodCertificateRequests that our signers should have answered by now, oldest first."""
    unanswered = (r for r in requests if r["spec"]["signerName"] in SIGNERS and not dig(r, "status", "conditions"))
    late = [r for r in unanswered if now - epoch(r["metadata"]["creationTimestamp"]) >= _SIGNING_SECONDS]
    return sorted(late, key=lambda request: request["metadata"]["creationTimestamp"])


def is_owed(request: Object, pod: Object | None, services: Sequence[Object]) -> bool:
    """By design, the signer leaves a request for a serving certificate open until a Service selects the pod."""
    if not pod or pod["metadata"]["uid"] != request["spec"]["podUID"]:
        return False
    selectors = (dig(service, "spec", "selector") for service in services if _selects_pods(service))
    is_selected = any(wanted and wanted.items() <= labels_of(pod).items() for wanted in selectors)
    return is_selected or not request["spec"]["signerName"].startswith("servicedns.")


def _selects_pods(service: Object) -> bool:
    return bool(dig(service, "spec", "type") != "ExternalName")


def signer_verdict(
    workload: Verdict, bundles: list[Object], pools: Mapping[str, Object | None], unsigned: Sequence[Ref] | None = ()
) -> Verdict:
    """It has no probe. `pools` maps each signer's name to its CA pool, and `bundles` are the live ones.

    `unsigned` are the pods that it owes a certificate, or None if this account may not list the requests.
    """
    if workload.state != "ready":
        return workload
    for signer, pool in pools.items():
        trusted = published_roots(bundles, signer)
        if not trusted:
            return Verdict("pending", f"it has not published a ClusterTrustBundle for {signer}")
        if any(root not in trusted for root in roots(pool)[:1]):
            advice = f"After a change by hand, site.yml restarts the signer. See {_RUNBOOK}, Replacing a key pool"
            return Symptom("failed", f"the ClusterTrustBundle for {signer} lacks the root of its key pool. {advice}")
    if unsigned:  # It may only be slow, as when many pods start at once.
        pods = some((f"{pod.namespace}/{pod.name}" for pod in unsigned), 5)
        return Verdict("pending", f"it is Ready, but has left the certificate requests of the pods {pods} unsigned")
    requests = "this account may not list its requests" if unsigned is None else "no request is left unsigned"
    return Verdict(
        "ready", f"it is rolled out, both trust bundles hold their pools' roots, and {requests}", workload.evidence
    )
