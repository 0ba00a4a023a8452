"""Pods read their settings once, so a digest in the template makes them roll when those change.

A renewal changes the key pools too, and restarts pods in an order of its own. So it leaves aliases on the pools, by
which each digest stays as it was, and as the record has it for a rollback.
"""

from __future__ import annotations

import contextlib
import hashlib
import hmac
import json
from collections.abc import Iterable, Iterator, Mapping

from ..._kube.objects import DOMAIN, Object, Ref, annotations_of, dig
from ..live.keys import ACTOR_CA_CERTS, ACTOR_CA_POOL, CA_POOLS, JWT_POOL, REPLACEMENT, SIGNER_POOLS
from ..live.trust_bundles import certifying_signers, trusted_signers
from ..live.workloads import Need, needs
from ..names import CONFIG_DIGEST
from .manifests import Item

# On a CA pool: JSON that maps a digest of what pods read now to the one that their template has.
ALIASES = f"{DOMAIN}/digest-aliases"


def tie_to_configuration(items: list[Item], keys: Mapping[Ref, Object]) -> list[tuple[Ref, Need]]:
    """Returns what pods need and no object here provides, each with the workload that needs it."""
    aliases, provided = _aliases(keys), _provided(items, keys)
    for item, digest in _digests(items, keys):
        template = item.body["spec"]["template"]
        template.setdefault("metadata", {}).setdefault("annotations", {})[CONFIG_DIGEST] = aliases.get(digest, digest)
    return [
        (item.ref, need)
        for item in items
        for need in needs(item.body)
        if _data(need, provided) is None and not need.optional and need.ref.name != "kube-root-ca.crt"
    ]


def aliases_across(releases: Iterable[list[Item]], before: Mapping[Ref, Object], after: Mapping[Ref, Object]) -> str:
    """The value of `ALIASES` with which this change of the keys changes no template of these releases."""
    known = _aliases(before)
    kept: dict[str, str] = {}
    for items in releases:
        stamped = {item.ref: known.get(digest, digest) for item, digest in _digests(items, before)}
        kept |= {digest: stamped.get(item.ref, digest) for item, digest in _digests(items, after)}
    return json.dumps({new: old for new, old in kept.items() if new != old}, sort_keys=True)


def has_other_keys(workload: Object, keys: Mapping[Ref, Object]) -> bool:
    """Whether its digest was made from other keys. That cannot be told if it reads anything else too."""
    stamped = annotations_of(workload["spec"]["template"]).get(CONFIG_DIGEST)
    if not stamped or any(need.ref not in keys for need in needs(workload)):
        return False
    return any(_aliases(keys).get(digest, digest) != stamped for _, digest in _digests([Item("", workload)], keys))


def _digests(items: list[Item], keys: Mapping[Ref, Object]) -> Iterator[tuple[Item, str]]:
    provided = _provided(items, keys)
    # A plain hash would let anyone who can read a Deployment guess a weak password.
    salt = json.dumps(dig(keys.get(JWT_POOL), "data", "pool")).encode()
    marks = {pool: mark for pool in CA_POOLS if (mark := annotations_of(keys.get(pool)).get(REPLACEMENT))}
    # Trust in a signer counts only once its pool has been replaced, since earlier releases left it out.
    replaced = {name for name, pool in SIGNER_POOLS.items() if pool in marks}
    for item in items:
        # A certificate from a replaced CA is of no use, and the kubelet would keep it for hours.
        signers = certifying_signers(item.body) | (trusted_signers(item.body) & replaced)
        read = {name: dig(keys.get(pool), "data") for name, pool in SIGNER_POOLS.items() if name in signers}
        read |= {str(need.ref): data for need in needs(item.body) if (data := _data(need, provided)) is not None}
        # A pool from before a renewal has the very data that the digest stands for, so its mark counts too.
        pools = {SIGNER_POOLS[name] for name in signers}
        pools |= {ACTOR_CA_POOL if need.ref == ACTOR_CA_CERTS else need.ref for need in needs(item.body)}
        read |= {f"{pool} replaced": marks[pool] for pool in pools & marks.keys()}
        if read and item.ref.is_a("Deployment", "StatefulSet", "DaemonSet"):
            yield item, hmac.new(salt, json.dumps(read, sort_keys=True).encode(), hashlib.sha256).hexdigest()[:16]


def _provided(items: list[Item], keys: Mapping[Ref, Object]) -> dict[Ref, Object]:
    return {**{item.ref: item.body for item in items}, **keys}


def _data(need: Need, provided: Mapping[Ref, Object]) -> Object | None:
    body = provided.get(need.ref)
    data = {**(dig(body, "data") or {}), **(dig(body, "binaryData") or {})}
    return data if body and data.keys() >= set(need.keys) else None


def _aliases(keys: Mapping[Ref, Object]) -> dict[str, str]:
    found: dict[str, str] = {}
    for pool in CA_POOLS:
        with contextlib.suppress(KeyError, TypeError, ValueError):  # Without them, pods only roll once more.
            found |= {new: str(old) for new, old in dict(json.loads(annotations_of(keys.get(pool))[ALIASES])).items()}
    return found
