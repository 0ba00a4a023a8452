"""What a plan for Substrate would lose. These are pure functions, and the reconciler's gate judges them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from ..._core.losses import Loss, occurrence
from ..._kube.apply.inventory import Inventory
from ..._kube.apply.plan import Change
from ..._kube.claims import makes_claims, of_missing_claim, of_terminating_claim
from ..._kube.objects import Object, Ref, is_terminating
from ..live import keys
from ..stored.release import Release

_UNTRUSTED = "What the old one signed is now untrusted."
_DATABASE = "the only record of actors, templates and tags"


def of_key_pools(changes: Iterable[Change], inventory: Inventory) -> Iterator[Loss]:
    # These stages are written after the keys, so they show that there were some.
    since = [entry.uid for entry in inventory.entries.values() if entry.uid and entry.layer in ("signer", "database")]
    for change in changes:
        ref, live = change.ref, change.live
        if ref not in keys.POOLS or not change.writes:
            continue
        if live:
            yield Loss(
                occurrence(ref.name, live["metadata"]["uid"], live["metadata"]["resourceVersion"]),
                f"{ref} is not a key pool: {keys.damage(ref, live)}. It would be made anew. {_UNTRUSTED}",
                "To keep the old one, restore the Secret from a backup.",
                objects=(ref,),
            )
        elif since:
            cost = f"{ref} is gone, so it is made anew. {_UNTRUSTED}"
            yield Loss(occurrence(ref.name, *since), cost, asked_by="the deletion of its Secret")


def of_volumes(release: Release, live: Mapping[Ref, Object | None], inventory: Inventory) -> Iterator[Loss]:
    for maker, ref in volumes(release):
        claim, recorded = live[ref], inventory.uid_of(maker)
        holds = "data" if maker == ref else _DATABASE
        if claim and is_terminating(claim):
            yield of_terminating_claim(claim, holds)
        elif recorded and not claim and not makes_claims(live[maker]):
            yield of_missing_claim(ref, holds, recorded, live[maker])


def volumes(release: Release) -> list[tuple[Ref, Ref]]:
    """Each claim, after the recorded object that brings it about."""
    own = [(ref, ref) for ref in map(Ref.of, release.of_kind("PersistentVolumeClaim"))]
    return [*own, *((workload, claim) for workload, claim, _ in release.claims())]
