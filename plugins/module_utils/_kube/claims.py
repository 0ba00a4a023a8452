"""The losses of a volume, which are the same on every platform. `holds` says what is on it."""

from __future__ import annotations

from .._core.losses import Loss, occurrence
from .objects import Object, Ref, dig, is_terminating


def makes_claims(stateful_set: Object | None) -> bool:
    """If so, it is Kubernetes that replaces a missing claim, whatever a run does."""
    return bool(stateful_set) and not is_terminating(stateful_set) and dig(stateful_set, "spec", "replicas") != 0


def of_missing_claim(ref: Ref, holds: str, recorded_uid: str, stateful_set: Object | None = None) -> Loss:
    return Loss(
        occurrence(ref.name, recorded_uid, dig(stateful_set, "metadata", "generation")),
        f"{ref} is gone. It held {holds}, and a new one starts empty.",
        "To keep the data, restore the claim from a backup or a snapshot, or bind a new one to its old volume.",
    )


def of_terminating_claim(claim: Object, holds: str) -> Loss:
    ref, volume = Ref.of(claim), dig(claim, "spec", "volumeName") or "VOLUME"
    retain = '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}'
    return Loss(
        occurrence(ref.name, claim["metadata"]["uid"]),
        f"{ref} is being deleted. It holds {holds}, and goes as soon as its pod stops.",
        "To save the data, do not restart that pod. Back up or copy the files out of it, or keep the volume with "
        f"`kubectl patch pv {volume} -p '{retain}'` and then bind a new claim of the same name to it.",
        objects=(ref,),
    )
