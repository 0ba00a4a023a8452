"""Which signers a pod relies on, and which roots a signer has published."""

from __future__ import annotations

from collections.abc import Iterable

from ..._core.libraries import may_be_missing
from ..._kube.objects import Object, dig
from ..names import SIGNERS
from .workloads import projected_sources

with may_be_missing():
    from cryptography import x509

LIVE_BUNDLES = "podcert.ate.dev/canarying=live"


def certifying_signers(body: Object) -> set[str]:
    """Those from which its pods get a certificate."""
    return SIGNERS.keys() & {dig(source, "podCertificate", "signerName") for source in projected_sources(body)}


def trusted_signers(body: Object) -> set[str]:
    """Those whose bundle its pods mount, by the signer's name or by the bundle's."""
    mounted = [source["clusterTrustBundle"] for source in projected_sources(body) if source.get("clusterTrustBundle")]
    return {
        signer
        for signer in SIGNERS
        for bundle in mounted
        if bundle.get("signerName") == signer or bundle.get("name", "").startswith(f"{signer.replace('/', ':')}:")
    }


def published_roots(bundles: Iterable[Object], signer: str) -> list[x509.Certificate]:
    texts = [dig(bundle, "spec", "trustBundle") for bundle in bundles if dig(bundle, "spec", "signerName") == signer]
    return x509.load_pem_x509_certificates("\n".join(texts).encode()) if texts else []
