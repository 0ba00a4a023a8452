"""Notices a CA pool that was replaced or restored by hand, and marks it, so that every pod that relies on it rolls.

What gives such a pool away is gone once the signer has rolled. So the mark is stored on the pool before that.
"""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable, Mapping

from ..._kube.apply.plan import Change
from ..._kube.client.cluster import Cluster
from ..._kube.objects import Object, Ref, annotations_of
from ..live import keys
from ..live.trust_bundles import LIVE_BUNDLES
from ..readiness.inspector import trust_bundles
from ..render.config_digest import has_other_keys
from ..render.manifests import Item
from ..steps.run import Run
from ..stored.release import Release
from .planner import annotated, mark_name, published
from .progress import root_in_mark


def with_marks(
    cluster: Cluster, recorded: Release | None, live_keys: Mapping[Ref, Object | None], pools: Mapping[Ref, Object]
) -> dict[Ref, Object]:
    """`pools` are the key Secrets as the run leaves them."""
    signers = cluster.get_many(map(Ref.of, recorded.workloads("signer") if recorded else ()))
    signer, bundles = next(filter(None, signers.values()), None), trust_bundles(cluster, LIVE_BUNDLES)
    if not (signer or bundles) and recorded:  # As after a teardown, which keeps the database and what it trusts.
        signer = next(iter(recorded.workloads("signer")), None)
    # A signer that reloads its pools publishes a root at once. Then only its pod template tells, and not which pool.
    are_all_kept = all(pools[ref] == live_keys.get(ref) for ref in keys.POOLS)
    suspects = list(keys.SIGNER_POOLS.values()) if signer and are_all_kept and has_other_keys(signer, pools) else []
    marked = dict(pools)
    for ref in keys.CA_POOLS:
        roots = list(map(keys.fingerprint, keys.roots(pools[ref])))
        trusted = published(ref, bundles, live_keys.get(keys.ACTOR_CA_CERTS))
        renewed = annotations_of(signer["spec"]["template"]).get(mark_name(ref), "") if signer else ""
        if (trusted and roots[0] not in trusted) or ref in suspects or _is_undone(renewed, roots):
            # The same in every run, and another if the same backup is restored after a further renewal.
            mark = hashlib.sha256(f"{roots[0]} {renewed}".encode()).hexdigest()[:16]
            marked[ref] = annotated(pools[ref], {keys.REPLACEMENT: mark})
    return marked


def plan_marks(items: Iterable[Item], changes: Iterable[Change]) -> list[Change]:
    """For the pools that are kept. One that is made anew is written with its mark."""
    pools = {item.ref: item.body for item in items if item.ref in keys.CA_POOLS}
    kept = {change.ref: change.live for change in changes if change.ref in pools and not change.writes}
    reason = "the keys were changed by hand, so the pods that rely on this pool are restarted"
    return [
        Change(ref, "updated", "keys", live, pools[ref], reason=reason)
        for ref, live in kept.items()
        if _mark(live) != _mark(pools[ref]) and _mark(pools[ref])
    ]


def write_marks(run: Run, marks: Iterable[Change]) -> None:
    for change in marks:
        run.writer.store(
            change.ref, change.live, {"metadata": {"annotations": {keys.REPLACEMENT: _mark(change.after)}}}
        )
        run.reconciler.report.add([change])


def _mark(pool: Object | None) -> str:
    return annotations_of(pool).get(keys.REPLACEMENT, "")


def _is_undone(renewal_mark: str, roots: Collection[str]) -> bool:
    """Whether the root that the last renewal brought has left the pool."""
    return not any(root.startswith(root_in_mark(renewal_mark)) for root in roots)
