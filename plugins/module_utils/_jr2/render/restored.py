"""The objects that a restore makes, marked so that the next converge takes them for its own."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.errors import refuse
from ..._kube.apply.ownership import claimant
from ..._kube.apply.plan import Wanted
from ..._kube.objects import Object, dig, is_terminating, labels_of, skeleton
from ..inputs.restore import RestoreSettings
from ..inputs.shapes import present
from ..live.observation import Observation, local_ref
from ..live.saved_instance import KEY_SECRETS, SavedInstance
from ..upstream import release
from ..upstream.volumes import STATE, VOLUMES, Volume
from . import blocks, foundation
from .patching import with_allowed

_LAYERS = {
    release.INSTANCE_SECRET: "instance",
    release.HELD_CA_SECRET: "held_pki",
    release.STATE_CLAIM: "orchestrator",
    release.HARNESS_CLAIM: "instance_harness",
}


def volumes_to_fill(seen: Observation, saved: SavedInstance) -> list[Volume]:
    """One that only the live Instance has is emptied: its conversations are of runs that the backup does not know."""
    return [each for each in VOLUMES if each.claim in saved.claims or seen.named("PersistentVolumeClaim", each.claim)]


def render(seen: Observation, settings: RestoreSettings, saved: SavedInstance) -> list[Wanted]:
    wanted = [
        foundation.namespace(seen, settings.namespace_labels),
        *_secrets(seen, saved),
        *(_claim(seen, settings, saved, volume) for volume in volumes_to_fill(seen, saved)),
    ]
    problems: list[str] = []
    for item in wanted:
        item.layer, item.predecessor = _LAYERS.get(item.ref.name, "instance"), release.FIELD_MANAGER
        # As a converge patches them. It could not change a claim's spec afterwards.
        if not item.shared and item.ref.name != release.HARNESS_CLAIM:
            item.body = with_allowed(settings.pods.patches, item.body, problems)
    refuse("jr2_patches does not fit the Instance, so nothing was changed:", dict.fromkeys(problems))
    return wanted


def _secrets(seen: Observation, saved: SavedInstance) -> Iterator[Wanted]:
    for name, content in saved.secrets.items():
        is_ours, live = name in KEY_SECRETS, seen.named("Secret", name)
        if live and not is_ours and (claimant(live) or dig(live, "data", "identity") == content["data"]["identity"]):
            continue
        labels = seen.instance.labels if is_ours else content["labels"]
        metadata = present(labels=labels or None, annotations=content["annotations"] or None)
        body = skeleton(local_ref(seen.instance, "Secret", name), **metadata)
        yield Wanted({**body, "type": content["type"], "data": content["data"]}, shared=not is_ours, is_key=True)


def _claim(seen: Observation, settings: RestoreSettings, saved: SavedInstance, volume: Volume) -> Wanted:
    ref = local_ref(seen.instance, "PersistentVolumeClaim", volume.claim)
    live: Object | None = seen.objects.get(ref)
    # As its StatefulSet would: that labels the claim, and never changes one that exists.
    labels = seen.instance.labels if volume is STATE else {**seen.instance.labels, "app": volume.workload}
    if live and volume is not STATE and not is_terminating(live):
        body = {**skeleton(ref, labels=labels), "spec": blocks.sized_claim_spec("", "", live)}
        return Wanted(body, satisfied=labels.items() <= labels_of(live).items())
    size = settings.storage_size or ("" if live else saved.claims[volume.claim])
    spec = blocks.sized_claim_spec(settings.storage_class, size, live)
    return Wanted({**skeleton(ref, labels=labels), "spec": spec}, succeeds_terminating=True)
