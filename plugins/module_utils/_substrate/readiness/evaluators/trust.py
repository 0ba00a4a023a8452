"""The key pools, and the signer that publishes their roots."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timedelta

from cryptography import x509

from ...._kube.objects import Object, Ref, dig
from ...._readiness.verdict import Verdict
from ...live.keys import JWT_POOL, is_readable, roots
from .common import Symptom

WARN_BEFORE = timedelta(days=45)


def key_pool_verdict(ref: Ref, pool: Object | None, now: datetime) -> Verdict:
    if not pool:
        return Verdict("absent", "it does not exist")
    if not is_readable(ref, pool):
        return Verdict("failed", "its key `pool` is not a key pool. Restore the Secret; it is never replaced")
    if ref == JWT_POOL:
        return Verdict("ready", "its key does not expire", {"expires": None})
    end = roots(pool)[0].not_valid_after_utc
    evidence = {"expires": f"{end:%Y-%m-%dT%H:%M:%SZ}", "expiresSoon": end - now < WARN_BEFORE}
    if end <= now:
        return Verdict("failed", f"its root expired on {end:%Y-%m-%d}. Keys are never replaced for you", evidence)
    return Verdict("ready", f"its root expires on {end:%Y-%m-%d}", evidence)


def signer_verdict(workload: Verdict, bundles: list[Object], pools: Mapping[str, Object | None]) -> Verdict:
    """It has no probe. `pools` maps each signer's name to its CA pool, and `bundles` are the live ones."""
    if workload.state != "ready":
        return workload
    for signer, pool in pools.items():
        texts = [
            dig(bundle, "spec", "trustBundle") for bundle in bundles if dig(bundle, "spec", "signerName") == signer
        ]
        if not texts:
            return Verdict("pending", f"it has not published a ClusterTrustBundle for {signer}")
        trusted = x509.load_pem_x509_certificates("\n".join(texts).encode())
        if any(root not in trusted for root in roots(pool)[:1]):
            return Symptom("failed", f"the ClusterTrustBundle for {signer} lacks the root of its key pool")
    return Verdict("ready", "it is rolled out, and both trust bundles hold their pools' roots", workload.evidence)
