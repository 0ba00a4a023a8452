"""Pull secrets on a namespace's default ServiceAccount, for pods that another program makes."""

from __future__ import annotations

from collections.abc import Sequence

from .objects import Object, Ref, annotations_of, dig, skeleton


def default_account_ref(namespace: str) -> Ref:
    return Ref("v1", "ServiceAccount", "default", namespace)


def with_pull_secrets(namespace: str, live: Object | None, asked: Sequence[str], annotation: str) -> Object | None:
    """What to apply, if anything. The list can only be written whole, so the annotation says which entries we added."""
    added_before = annotations_of(live).get(annotation, "").split(",")
    current = [entry.get("name") for entry in dig(live, "imagePullSecrets") or []]
    theirs = [name for name in current if name not in added_before]
    added = [name for name in asked if name not in theirs]
    if not added and added_before == [""]:
        return None
    names = dict.fromkeys([*(name for name in current if name in theirs or name in asked), *added])
    record = {"annotations": {annotation: ",".join(added)}} if added else {}
    return {**skeleton(default_account_ref(namespace), **record), "imagePullSecrets": [{"name": n} for n in names]}
