"""What an Instance has and no longer wants, whether we made it or `jr2 up` did."""

from __future__ import annotations

from collections.abc import Collection

from ..._kube.apply.inventory import Entry
from ..._kube.apply.ownership import Owner
from ..._kube.apply.plan import Change
from ..._kube.apply.prune import plan_removal
from ..._kube.claims import makes_claims
from ..._kube.objects import DOMAIN, Object, Ref, dig, is_terminating, labels_of
from ..._readiness.pods import container_statuses
from ..._readiness.verdict import epoch
from ..upstream import release
from .observation import BEFORE_PUBLISH, Observation, is_old_clone_secret, local_ref
from .sandboxes import mounts, users_of

_ACCOUNT = ("ServiceAccount", "Role", "RoleBinding")
# Every name that jr2 has used since 0.2, by layer.
_NAMES: dict[str, dict[str, tuple[str, ...]]] = {
    "instance": {release.INSTANCE_SECRET: ("Secret",)},
    "held_pki": {
        release.HELD_CA_SECRET: ("Secret",),
        release.HELD_TLS_SECRET: ("Secret",),
        release.TRUST_CONFIG: ("ConfigMap",),
    },
    "orchestrator": {
        release.ORCHESTRATOR: ("Deployment", "Service", *_ACCOUNT),
        release.REPO_CACHE: ("DaemonSet", *_ACCOUNT),
        release.STATE_CLAIM: ("PersistentVolumeClaim",),
        **dict.fromkeys((release.HARNESS_CONFIG, release.IMAGES_CONFIG, release.HELD_CONFIG), ("ConfigMap",)),
        **dict.fromkeys((release.HARNESS_ENV_SECRET, release.HELD_VALUES_SECRET), ("Secret",)),
        **dict.fromkeys(("jr2-sandbox-ingress", f"{release.HARNESS}-ingress"), ("NetworkPolicy",)),
    },
    "instance_harness": {
        release.HARNESS: ("StatefulSet", "Deployment", "Service"),
        release.HARNESS_PODS: ("Service",),
        release.HARNESS_CLAIM: ("PersistentVolumeClaim",),
        release.CUSTODIAN_CONFIG: ("ConfigMap",),
    },
    "effector": {release.EFFECTOR: ("Deployment", "Service", "NetworkPolicy", "Secret")},
    "assembly": {BEFORE_PUBLISH: ("Secret",)},
}
_SECRET_LABELS = (release.HELD_POD_LABEL, release.EFFECTOR_POD_LABEL, release.CLONE_LABEL, release.PUSH_LABEL)
# A later run resumes the same Instance from these.
DATA_AND_KEYS = (release.INSTANCE_SECRET, release.HELD_CA_SECRET, release.STATE_CLAIM, release.HARNESS_CLAIM)
# On the short-lived pods of a backup or a restore, which a killed run leaves behind.
VOLUME_POD_LABEL = f"{DOMAIN}/volume-pod"
_CHECK_GRACE_SECONDS, _CHECK_ORPHAN_SECONDS = 600, 3600


def belongings(seen: Observation) -> dict[Ref, Entry]:
    """Everything of the Instance's: what the inventory lists, and what has jr2's own names and marks."""
    found = dict(seen.inventory.entries)
    for ref, body in seen.present:
        layer = _layer_of(ref, body)
        if layer and (labels_of(body).get(release.INSTANCE_LABEL) == seen.instance.name or is_old_clone_secret(body)):
            found[ref] = Entry(layer)  # jr2 up can have made it anew since we recorded it.
    return found


def plan_unwanted(
    seen: Observation, owner: Owner, wanted: Collection[Ref], layers: Collection[str], *, drop_conversations: bool
) -> list[Change]:
    harness_wanted = any(ref.is_a("StatefulSet") for ref in wanted)
    changes = []
    for ref, entry in belongings(seen).items():
        live = seen.objects.get(ref)
        lost_its_harness = ref.name == release.HARNESS_CLAIM and not harness_wanted
        stays = live and ref.name in (*DATA_AND_KEYS, release.TRUST_CONFIG) and not lost_its_harness
        if ref in wanted or entry.layer not in layers or stays:
            continue
        if live and entry.layer == "provider_preflight" and not _check_has_expired(seen, live):
            continue
        change = plan_removal(ref, entry, live, owner, with_data=lost_its_harness)
        if change.writes and lost_its_harness and not drop_conversations:
            change.outcome, change.postponed = "kept", True
            change.reason = "it holds conversations, which a new Instance Harness takes up. Delete it to free its space"
        if change.writes and ref.is_a("Secret", "ConfigMap") and (users := users_of(seen, ref.kind, ref.name)):
            change.outcome, change.reason = "kept", f"the Sandboxes {', '.join(users)} mount it; it goes on a later run"
            change.postponed = True
        changes.append(change)
    return changes


def record_conversations(seen: Observation) -> None:
    """Kubernetes makes this claim, so it comes on record only when its StatefulSet, the other proof of it, goes."""
    claim = local_ref(seen.instance, "PersistentVolumeClaim", release.HARNESS_CLAIM)
    harness = local_ref(seen.instance, "StatefulSet", release.HARNESS)
    of_lost_harness = "" if makes_claims(seen.objects.get(harness)) else seen.inventory.uid_of(harness)
    if uid := dig(seen.objects.get(claim), "metadata", "uid") or of_lost_harness:
        seen.inventory.entries[claim] = Entry("instance_harness", uid)


def record_old_clone_secrets(seen: Observation) -> None:
    """They have no label, and once they are on record no converge has to search for them."""
    for ref, body in seen.present:
        if is_old_clone_secret(body) and release.INSTANCE_LABEL not in labels_of(body):
            seen.inventory.entries.setdefault(ref, Entry("orchestrator", body["metadata"]["uid"]))


def spare_what_workloads_mount(seen: Observation, removals: list[Change]) -> None:
    """A layer that runs alone can leave a workload of another layer as it was, and its next pod must still start."""
    going = {change.ref for change in removals if change.writes}
    staying = {ref: body for ref, body in seen.present if dig(body, "spec", "template") and ref not in going}
    for change in removals:
        for ref, body in staying.items():
            if change.writes and mounts(body["spec"]["template"], change.ref.kind, change.ref.name):
                change.outcome, change.postponed = "kept", True
                change.reason = f"{ref} still mounts it; it goes on a later run"


def _layer_of(ref: Ref, body: Object) -> str:
    labels = labels_of(body)
    if release.PREFLIGHT_LABEL in labels:
        return "provider_preflight"
    if VOLUME_POD_LABEL in labels:
        return "" if is_terminating(body) else "orchestrator"
    if ref.is_a("Secret") and (is_old_clone_secret(body) or any(label in labels for label in _SECRET_LABELS)):
        return "orchestrator"
    return next((layer for layer, names in _NAMES.items() if ref.kind in names.get(ref.name, ())), "")


def _check_has_expired(seen: Observation, body: Object) -> bool:
    """A check that `jr2 up` is running at this moment takes no lock, so only age shows that one was killed."""
    name = body["metadata"]["name"]
    for suffix in ("-ca", "-tls", "-env"):
        name = name.removesuffix(suffix)
    pod = seen.named("Pod", name)
    if pod is None:
        return seen.now - epoch(body["metadata"]["creationTimestamp"]) > _CHECK_ORPHAN_SECONDS
    over = epoch(pod["metadata"]["creationTimestamp"]) + pod["spec"].get("activeDeadlineSeconds", 0)
    if dig(pod, "status", "phase") in ("Succeeded", "Failed"):
        ends = [epoch(dig(status, "state", "terminated", "finishedAt")) for status in container_statuses(pod)]
        over = max(ends, default=0) or over
    return bool(seen.now - over > _CHECK_GRACE_SECONDS)
