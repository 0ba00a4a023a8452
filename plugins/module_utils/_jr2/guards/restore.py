"""Whether a backup can be restored here."""

from __future__ import annotations

from collections.abc import Iterator

from ..._kube.apply.plan import Change
from ..._kube.checks import POD_SECURITY, classes_if_none_fits
from ..._kube.client.cluster import Cluster
from ..._kube.comparison import quantity
from ..._kube.objects import Object, Ref, dig, is_terminating, labels_of
from ..inputs.restore import RestoreSettings
from ..inputs.settings import Instance
from ..live.belongings import VOLUME_POD_LABEL
from ..live.observation import Observation
from ..live.saved_instance import SavedInstance
from ..render import volume_pod
from ..upstream import release
from ..upstream.volumes import STATE, Volume
from .version_and_size import newer_version


def other_identity(instance: Instance, saved: SavedInstance) -> Iterator[str]:
    if saved.name != instance.name:
        yield f"It is of the Instance {saved.name}, and jr2_name is {instance.name}"
    if saved.namespace != instance.namespace:
        yield (
            f"It is from the namespace {saved.namespace}, and jr2_namespace is {instance.namespace}. "
            "The saved runs have addresses with the namespace in them, so restore into the same one"
        )


def unfit_namespace(seen: Observation, settings: RestoreSettings) -> Iterator[str]:
    name = seen.instance.namespace
    if problem := seen.namespace_problem():
        yield problem
    if is_terminating(seen.namespace):
        yield f"The namespace {name} is being deleted. Run again once it is gone"
    if other := seen.older_version or newer_version(seen):
        yield f"The live Instance runs jr2 {other}, and the backup is of {release.VERSION}. Tear it down first"
    level = {**labels_of(seen.namespace), **settings.namespace_labels}.get(POD_SECURITY)
    if level == "restricted" and _can_be_root(volume_pod.render(seen, STATE, settings.pods, "any")):
        yield (
            f"Pod Security is restricted in {name}, and the Orchestrator's files are root's. "
            f"Set {POD_SECURITY}: baseline in jr2_namespace_labels"
        )


def _can_be_root(pod: Object) -> bool:
    return not any(dig(each, "securityContext", "runAsNonRoot") for each in (pod["spec"], *pod["spec"]["containers"]))


def unfit_claim(cluster: Cluster, claim: Change, size: int) -> Iterator[str]:
    """`size` is the bytes to put in it."""
    spec = claim.wanted.body["spec"] if claim.wanted else {}
    sizes = (dig(spec, "resources", "requests", "storage"), dig(claim.live, "status", "capacity", "storage"))
    largest = max(filter(None, sizes), key=lambda each: quantity(each) or 0)
    if size > (quantity(largest) or 0):
        yield f"{claim.ref} would have {largest}, too little for the backup's {size} bytes. Raise jr2_storage_size"
    # A converge only warns of this. Here it would leave a restore unfinished, on a claim whose class cannot change.
    named = spec.get("storageClassName") or ""
    needs_class = claim.live is None and not spec.get("volumeName") and spec.get("storageClassName") != ""
    if needs_class and classes_if_none_fits(cluster, named) is not None:
        lack = f"The storage class {named} does not exist" if named else "The cluster has no default storage class"
        yield f"{lack}. Set jr2_storage_class, or make the claims yourself and set agentinfra_adopt"


def other_holders(volume: Volume, holders: list[Object]) -> Iterator[str]:
    for pod in holders:
        if labels_of(pod).get("app") != volume.workload and VOLUME_POD_LABEL not in labels_of(pod):
            yield f"{Ref.of(pod)} mounts {volume.claim}, and is not the Instance's to stop. Delete it first"
