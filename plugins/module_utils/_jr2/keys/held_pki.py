"""The CA and leaves with which a Custodian answers for the bound hosts: kept while they fit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from ..._core.libraries import may_be_missing
from ..._pki.certificates import Identity, ca_misfit, issue_ca, issue_leaf, leaf_fits
from ..inputs.hosts import Host

with may_be_missing():
    import certifi

_CA_LIFETIME = timedelta(days=3650)
_LEAF_LIFETIME = timedelta(days=365)
RENEWAL_MARGIN = timedelta(days=30)


@dataclass(frozen=True)
class HeldPki:
    ca: Identity
    leaves: dict[str, Identity]
    # Why a stored CA was not kept, or "".
    replaced_because: str = ""

    @classmethod
    def kept_or_new(
        cls,
        instance: str,
        hosts: Iterable[Host],
        now: datetime,
        stored_ca: Mapping[str, bytes],
        stored_leaves: Mapping[str, bytes],
    ) -> HeldPki:
        ca = Identity.stored_in(stored_ca, "ca")
        if misfit := ca_misfit(ca, now):
            ca = issue_ca(f"jr2 held-secret CA ({instance})", now, _CA_LIFETIME)
        leaves = {}
        for host in hosts:
            leaf = Identity.stored_in(stored_leaves, host.stem)
            fits = leaf_fits(leaf, host.name, ca, now + RENEWAL_MARGIN)
            leaves[host.stem] = leaf if fits else issue_leaf(host.name, ca, now, _LEAF_LIFETIME)
        return cls(ca, leaves, misfit if stored_ca else "")

    @property
    def ca_data(self) -> dict[str, bytes]:
        return _files({"ca": self.ca})

    @property
    def leaf_data(self) -> dict[str, bytes]:
        return _files(self.leaves)


def trust_bundles(ca_bundle: str, pki: HeldPki | None) -> dict[str, str]:
    bundles = {"ca.crt": ca_bundle} if ca_bundle else {}
    if pki:
        ours = pki.ca.certificate_pem.decode()
        bundles["extra.crt"] = _joined(ca_bundle, ours)
        bundles["bundle.crt"] = _joined(_public_roots(), ca_bundle, ours)
        # Never our CA: the Custodian must not believe a host that holds one of our leaves.
        bundles["upstream.crt"] = _joined(_public_roots(), ca_bundle)
    return bundles


@cache
def _public_roots() -> str:
    """Without the comments, which are a fifth of a file that is stored twice in one ConfigMap."""
    return "".join(f"{line}\n" for line in certifi.contents().splitlines() if line and not line.startswith("#"))


def _joined(*pieces: str) -> str:
    return "".join(piece if piece.endswith("\n") else f"{piece}\n" for piece in pieces if piece)


def _files(identities: Mapping[str, Identity]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for stem, identity in identities.items():
        files |= {f"{stem}.crt": identity.certificate_pem, f"{stem}.key": identity.key_pem}
    return files
