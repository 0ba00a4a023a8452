"""Puts back the key pools."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from ..._core.losses import Loss, occurrence
from ..._kube.apply.plan import Change, Wanted
from ..._kube.objects import Object, Ref, dig
from ..live import keys
from ..render.manifests import Item


def to_restore(saved: Mapping[Ref, Object], live: Mapping[Ref, Object | None], now: float) -> dict[Ref, Object]:
    """A live pool with the same keys stays as it is, since its annotations speak of the pods that run here."""
    return {
        ref: pool
        for ref, pool in saved.items()
        if dig(live[ref], "data", "pool") != pool["data"]["pool"] and not has_expired(pool, now)
    }


def has_expired(pool: Object | None, now: float) -> bool:
    """No pod could start with it, so the database could never be loaded."""
    return any(root.not_valid_after_utc.timestamp() <= now for root in keys.roots(pool)[:1])


def left_out(saved: Mapping[Ref, Object], live: Mapping[Ref, Object | None], now: float) -> Iterator[str]:
    """A warning for each pool that does not come back."""
    for ref, pool in live.items():
        instead = "the one here is kept" if pool else "it is made anew"
        if ref not in saved:
            yield f"The backup lacks {ref}, so {instead}. What the old one signed may be untrusted."
        elif has_expired(saved[ref], now):
            yield f"The backup's {ref} has expired, so {instead}."


def plan_replacements(items: Iterable[Item], live: Mapping[Ref, Object | None]) -> list[Change]:
    """`live` has the pools to restore. One that is in the way is made anew, so that none of its annotations stays."""
    wanted = [Wanted(item.body, "keys", shared=True, is_key=True) for item in items if live.get(item.ref)]
    return [
        Change(each.ref, "updated", "keys", live[each.ref], each.body, each, "the backup has other keys", recreate=True)
        for each in wanted
    ]


def pool_losses(replacements: Iterable[Change]) -> Iterator[Loss]:
    for change in replacements:
        ref, metadata = change.ref, dig(change.live, "metadata")
        yield Loss(
            occurrence(f"restore-{ref.name}", metadata["uid"], metadata["resourceVersion"]),
            f"{ref} would be replaced by the backup's, and what the present keys signed would be untrusted.",
            "To keep them, restore on another cluster, or take a backup of this one first.",
            objects=(ref,),
        )
