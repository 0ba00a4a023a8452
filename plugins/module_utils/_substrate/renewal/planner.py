"""What a renewal does next, as a function of what is observed.

Upstream's programs reload their own certificates, but read the roots that they trust only when they start. So a root
counts as trusted only once every pod that mounts it has started since it was published. Older signers also read their
pools only when they start. An older database never reloads its certificate, but that too has expired before the drop.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from ..._core.errors import some
from ..._core.libraries import may_be_missing
from ..._core.losses import Loss, occurrence
from ..._kube.objects import DOMAIN, LAST_APPLIED, Object, Ref, annotations_of, dig, labels_of, secret_data
from ..._readiness.verdict import condition, epoch
from ..live import keys
from ..live.trust_bundles import published_roots, trusted_signers
from ..live.workloads import has_ended, needs, node_of
from ..names import POOL_LABEL
from .progress import RENEWAL, VARIABLE, Renewal

with may_be_missing():
    from cryptography import x509

_SIGNER_OF = {pool: signer for signer, pool in keys.SIGNER_POOLS.items()}
# Our reading of the server's clock is good to about a second, and a kubelet hears of a new bundle a moment late.
_SETTLING_SECONDS = 2
_DOCS = "See docs/substrate-runbooks.md, Renewing the keys."


@dataclass(frozen=True)
class Seen:
    now: datetime
    keys: Mapping[Ref, Object]
    bundles: list[Object] = field(default_factory=list)
    # The install's live workloads, each after its stage. Worker pools are not among them.
    workloads: list[tuple[str, Object]] = field(default_factory=list)
    pods: list[Object] = field(default_factory=list)


@dataclass(frozen=True)
class Rewrite:
    after: Object
    reason: str
    loss: Loss | None = None


@dataclass
class Refresh:
    """A workload with pods that have not read a change yet."""

    stage: str
    workload: Object
    pods: dict[Ref, Object] = field(default_factory=dict)
    # By pool, the renewal that they lag behind.
    renewals: dict[Ref, Renewal] = field(default_factory=dict)

    @property
    def marks(self) -> dict[str, str]:
        return {mark_name(pool): renewal.mark for pool, renewal in self.renewals.items()}

    @property
    def is_rolling(self) -> bool:
        return self.marks.items() <= annotations_of(self.workload["spec"]["template"]).items()


@dataclass
class Steps:
    rewrites: dict[Ref, Rewrite] = field(default_factory=dict)
    refreshes: dict[Ref, Refresh] = field(default_factory=dict)
    # What will come about by itself.
    awaited: list[str] = field(default_factory=list)
    # What only a person can bring about.
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def mark_name(pool: Ref) -> str:
    return f"{DOMAIN}/{pool.name}"


def is_asked(pool: Object, rotation: str) -> bool:
    return bool(rotation) and rotation != annotations_of(pool).get(keys.ROTATION)


def published(pool: Ref, bundles: list[Object], actor_ca_certs: Object | None) -> set[str]:
    """The fingerprints of the roots that a pod would trust for this pool, if it started now."""
    if signer := _SIGNER_OF.get(pool):
        return set(map(keys.fingerprint, published_roots(bundles, signer)))
    try:
        return set(map(keys.fingerprint, x509.load_pem_x509_certificates(secret_data(actor_ca_certs)["ca.crt"])))
    except (KeyError, ValueError):
        return set()


def next_steps(seen: Seen, rotation: str) -> Steps:
    steps = Steps()
    for ref in keys.CA_POOLS:
        if ref in seen.keys:
            _Pool(ref, seen, steps).plan(rotation)
    # The pools go in step, so that one restart serves them all.
    if steps.rewrites:
        steps.refreshes = {}
    elif signers := {ref: each for ref, each in steps.refreshes.items() if each.stage == "signer"}:
        steps.refreshes = signers
    elif steps.awaited:
        steps.refreshes = {}
    return steps


class _Pool:
    def __init__(self, ref: Ref, seen: Seen, steps: Steps) -> None:
        self._ref, self._pool, self._seen, self._steps = ref, seen.keys[ref], seen, steps
        self._roots = {keys.fingerprint(root): root for root in keys.roots(self._pool)}

    def plan(self, rotation: str) -> None:
        renewal, asked = Renewal.of(self._pool), is_asked(self._pool, rotation)
        if renewal and self._roots[renewal.new].not_valid_after_utc <= self._seen.now:
            renewal = None
        if not renewal and not asked:
            return
        if obstacle := self._obstacle():
            self._steps.warnings.append(f"{self._ref} cannot be renewed by overlap: {obstacle}. {_DOCS}")
        elif not renewal:
            self._add(rotation)
        else:
            if asked:
                self._steps.notes.append(f"The new {VARIABLE} takes effect once the renewal under way has ended.")
            follow = {"added": self._publish, "published": self._switch, "switched": self._sign, "signing": self._drop}
            follow.get(renewal.step, self._end)(renewal)

    def _obstacle(self) -> str:
        if self._pool.get("immutable"):
            return "its Secret is immutable. Make it again with the same data and without that field"
        if keys.roots(self._pool)[0].not_valid_after_utc <= self._seen.now:
            return "its root has expired, so it can only be replaced"
        return ""

    def _add(self, rotation: str) -> None:
        after = annotated(keys.with_new_root(self._pool, self._seen.now), {keys.ROTATION: rotation})
        old, *_, new = map(keys.fingerprint, keys.roots(after))
        self._advance(Renewal("added", self._seen.now, old, new), "added", "a new root is added", after)

    def _publish(self, renewal: Renewal) -> None:
        if self._signer_lags(renewal):
            return
        if renewal.new in self._published():
            self._advance(renewal, "published", "its new root is published")
        else:
            self._steps.awaited.append(f"the new root of {self._ref} to be published")

    def _switch(self, renewal: Renewal) -> None:
        if renewal.new not in self._published():
            self._advance(renewal, "added", "its new root is no longer published")
            return
        settled = renewal.since.timestamp() + _SETTLING_SECONDS
        if self._seen.now.timestamp() <= settled + 1:
            self._steps.awaited.append(f"the kubelets to hear of the new root of {self._ref}")
            return
        lagging = [pod for pod in self._unmarked(renewal) if self._trusts(pod) and _placed_at(pod) <= settled]
        if others := [pod for pod in lagging if not self._refresh(pod, renewal)]:
            self._steps.warnings.append(self._held_up(others))
        if not lagging:
            self._advance(renewal, "switched", "its new root signs", keys.signing_with(self._pool, renewal.new))

    def _sign(self, renewal: Renewal) -> None:
        if not self._signer_lags(renewal):
            self._advance(renewal, "signing", "its old root signs no more")

    def _drop(self, renewal: Renewal) -> None:
        old = self._roots.get(renewal.old)
        if old and self._seen.now < renewal.leaves_end:
            when = f"{renewal.leaves_end:%Y-%m-%d %H:%M} UTC"
            self._steps.notes.append(f"{self._ref} signs with its new root. A run after {when} drops the old one.")
            if old.not_valid_after_utc < renewal.leaves_end:
                self._steps.warnings.append(
                    f"The old root of {self._ref} ends at {old.not_valid_after_utc:%Y-%m-%d %H:%M} UTC, before all "
                    f"that it signed has been renewed. Restart the pods that hold its certificates. {_DOCS}"
                )
            return
        cost = f"{self._ref} loses its old root and key. All that they signed has expired."
        loss = Loss(occurrence(self._ref.name, renewal.old), cost, asked_by=VARIABLE) if old else None
        self._advance(renewal, "dropped", "its old root is dropped", keys.without_root(self._pool, renewal.old), loss)

    def _end(self, renewal: Renewal) -> None:
        if not self._signer_lags(renewal):
            self._steps.rewrites[self._ref] = Rewrite(annotated(self._pool, {RENEWAL: None}), "its renewal has ended")

    def _advance(
        self, renewal: Renewal, step: str, reason: str, after: Object | None = None, loss: Loss | None = None
    ) -> None:
        text = replace(renewal, step=step, since=self._seen.now).as_text()
        # kubectl's copy of the Secret would keep the old key.
        changes = {RENEWAL: text, LAST_APPLIED: None} if step == "dropped" else {RENEWAL: text}
        self._steps.rewrites[self._ref] = Rewrite(annotated(after or self._pool, changes), reason, loss)

    def _published(self) -> set[str]:
        return published(self._ref, self._seen.bundles, self._seen.keys.get(keys.ACTOR_CA_CERTS))

    def _trusts(self, pod: Object) -> bool:
        if signer := _SIGNER_OF.get(self._ref):
            return signer in trusted_signers(pod)
        return any(need.ref == keys.ACTOR_CA_CERTS for need in needs(pod))

    def _signer_lags(self, renewal: Renewal) -> bool:
        """The API server, which signs with the actors' pool, reloads it in every build."""
        if self._ref not in _SIGNER_OF:
            return False
        holders = [pod for pod in self._unmarked(renewal) if any(need.ref == self._ref for need in needs(pod))]
        return sum(self._refresh(pod, renewal) for pod in holders) > 0

    def _unmarked(self, renewal: Renewal) -> list[Object]:
        """A pod that is on no node has read nothing yet. One that is being deleted can still serve."""
        running = (pod for pod in self._seen.pods if node_of(pod) and not has_ended(pod))
        return [pod for pod in running if annotations_of(pod).get(mark_name(self._ref)) != renewal.mark]

    def _refresh(self, pod: Object, renewal: Renewal) -> bool:
        """False if the pod is not of a workload that we may restart."""
        for stage, workload in self._seen.workloads:
            if _runs(workload, pod):
                refresh = self._steps.refreshes.setdefault(Ref.of(workload), Refresh(stage, workload))
                refresh.pods[Ref.of(pod)], refresh.renewals[self._ref] = pod, renewal
                return True
        return False

    def _held_up(self, pods: list[Object]) -> str:
        names = some(f"{pod['metadata']['namespace']}/{pod['metadata']['name']}" for pod in pods)
        has_workers = any(POOL_LABEL in labels_of(pod) for pod in pods)
        workers = " A renewal never replaces a worker, since that crashes its actor." if has_workers else ""
        return (
            f"{self._ref} still signs with the root that expires on "
            f"{keys.roots(self._pool)[0].not_valid_after_utc:%Y-%m-%d}, because these pods started before the new one "
            f"was published, and may not trust it: {names}.{workers} Replace them, and run site.yml again. {_DOCS}"
        )


def _placed_at(pod: Object) -> float:
    """By the API server's clock. A pod mounts nothing before it is on a node."""
    scheduled = condition(pod, "PodScheduled").get("lastTransitionTime")
    return max(epoch(pod["metadata"]["creationTimestamp"]), epoch(scheduled))


def _runs(workload: Object, pod: Object) -> bool:
    wanted = dig(workload, "spec", "selector", "matchLabels") or {}
    same_namespace = workload["metadata"]["namespace"] == pod["metadata"]["namespace"]
    return bool(wanted) and same_namespace and wanted.items() <= labels_of(pod).items()


def annotated(pool: Object, changes: Mapping[str, str | None]) -> Object:
    annotations = {name: text for name, text in {**annotations_of(pool), **changes}.items() if text is not None}
    return {**pool, "metadata": {**pool["metadata"], "annotations": annotations}}
