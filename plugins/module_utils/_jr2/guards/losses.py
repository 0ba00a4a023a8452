"""What a plan for an Instance would lose. These are pure functions, and the reconciler's gate judges them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._core.errors import some
from ..._core.losses import Loss, occurrence
from ..._kube.apply.plan import Change
from ..._kube.claims import makes_claims, of_missing_claim, of_terminating_claim
from ..._kube.objects import Object, Ref, annotations_of, dig, is_terminating
from ..inputs.settings import Instance
from ..keys.rotation import rotations
from ..keys.tokens import KEY_NAMES, fault
from ..live.observation import Observation, local_ref
from ..live.sandboxes import sandbox_names
from ..render.context import Context
from ..upstream import release

_COST_OF_A_NEW = {
    "JR2_SIGNING_KEY": "A new one cuts off every running Sandbox for good.",
    "JR2_INSTANCE_TOKEN": "With a new one, the Console, scripts and other Instances that call this one get 401.",
    "JR2_PUBLISH_TOKEN": "With a new one, whatever else publishes to this Instance gets 401.",
}
HOLDS = {
    release.STATE_CLAIM: "every run, Assembly and run-time Chart",
    release.HARNESS_CLAIM: "the conversations of the live runs",
    release.INSTANCE_SECRET: "the signing key and the tokens",
    release.HELD_CA_SECRET: "the held CA",
}


def key_secrets(instance: Instance) -> dict[Ref, tuple[str, ...]]:
    return {
        local_ref(instance, "Secret", release.INSTANCE_SECRET): KEY_NAMES,
        local_ref(instance, "Secret", release.HELD_CA_SECRET): ("ca.crt", "ca.key"),
    }


def of_keys(context: Context) -> Iterator[Loss]:
    seen, ref = context.seen, context.ref("Secret", release.INSTANCE_SECRET)
    recorded, stored = seen.inventory.uid_of(ref), seen.secret(ref.name)
    yield from _of_rotations(context, ref)
    for name in (name for name in KEY_NAMES if name not in context.rotated_keys):
        trouble = fault(stored, name)
        existed = recorded and not (name == "JR2_PUBLISH_TOKEN" and seen.predates_0_5)
        if trouble == "damaged" or (trouble and existed):
            yield Loss(
                occurrence(name.removeprefix("JR2_").lower().replace("_", "-"), *_marks(seen, ref)),
                f"{name} in {ref} is {trouble}. {_COST_OF_A_NEW[name]}",
                "To keep the old one, restore the Secret from a backup.",
                objects=(ref,),
            )


def _of_rotations(context: Context, ref: Ref) -> Iterator[Loss]:
    seen = context.seen
    tokens, signing_key = rotations(context.settings)
    if tokens.is_due(seen.objects.get(ref)):
        yield Loss(
            occurrence("tokens", *_marks(seen, ref)),
            f"The Instance token and the publish token in {ref} are replaced. Whoever has the old ones gets 401.",
            asked_by="jr2_token_rotation",
            objects=(ref,),
        )
    if signing_key.is_due(seen.objects.get(ref)):
        yield Loss(
            occurrence("signing-key", *_marks(seen, ref)),
            f"The signing key in {ref} is replaced. A Turn or an Effect in flight while the pods restart fails.",
            asked_by="jr2_signing_key_rotation",
            objects=(ref,),
        )


def _of_sandboxes(context: Context) -> Iterator[Loss]:
    """It is the Orchestrator's restart that cuts them off, and a run can stop between the new key and that."""
    seen, (_, signing_key) = context.seen, rotations(context.settings)
    stored, orchestrator = seen.named("Secret", release.INSTANCE_SECRET), seen.named("Deployment", release.ORCHESTRATOR)
    mark = signing_key.mark(stored)
    has_old_key = orchestrator and mark and mark != annotations_of(orchestrator).get(signing_key.annotation)
    if (signing_key.is_due(stored) or has_old_key) and (running := sandbox_names(seen)):
        yield Loss(
            # Not by the Sandboxes' names, or a busy Instance could never be given consent in time.
            occurrence("sandboxes", dig(seen.namespace, "metadata", "uid"), mark),
            f"A new signing key cuts off every running Sandbox for good. These run now: {some(running)}.",
            "To keep their work, let their runs end first.",
        )


def of_ca(context: Context) -> Iterator[Loss]:
    if context.pki is None:
        return
    seen, ref = context.seen, context.ref("Secret", release.HELD_CA_SECRET)
    if context.rotates_ca:
        trouble = "is rotated"
    elif context.pki.replaced_because:
        trouble = f"cannot be kept, because {context.pki.replaced_because}"
    elif seen.inventory.uid_of(ref) and not seen.secret(ref.name):
        trouble = "is missing"
    else:
        return
    yield Loss(
        occurrence("held-ca", *_marks(seen, ref)),
        f"The held CA in {ref} {trouble}. Running Sandboxes trust only the old one, so their calls that need a held "
        "secret, such as a model's key, can fail.",
        "To keep the old one, restore the Secret from a backup.",
        asked_by="jr2_held_ca_rotation" if context.rotates_ca else "",
        objects=(ref,),
    )


def of_state(context: Context) -> Iterator[Loss]:
    seen, ref = context.seen, context.ref("PersistentVolumeClaim", release.STATE_CLAIM)
    if seen.objects.get(ref) is None and (recorded := seen.inventory.uid_of(ref)):
        yield of_missing_claim(ref, HOLDS[ref.name], recorded)
    yield from of_claim_being_deleted(seen, release.STATE_CLAIM)
    yield from _of_sandboxes(context)
    if not seen.older_version:
        return
    if seen.live_runs:
        yield of_runs(seen, seen.older_version, f"its {seen.live_runs} live runs")
    elif seen.live_runs is None and (running := sandbox_names(seen)):
        yield of_runs(seen, seen.older_version, f"its live runs, of which these Sandboxes are part: {some(running)}")


def of_runs(seen: Observation, version: str, runs: str) -> Loss:
    return Loss(
        occurrence("live-runs", dig(seen.namespace, "metadata", "uid"), version),
        f"The Instance's runs began under jr2 {version}. The first publish to {release.VERSION} ends {runs}, for good.",
        f"To keep them, let them end under jr2 {version} first, or cancel those that do not matter.",
    )


def of_conversations(context: Context) -> Iterator[Loss]:
    seen, ref = context.seen, context.ref("PersistentVolumeClaim", release.HARNESS_CLAIM)
    claim, harness = seen.objects.get(ref), context.ref("StatefulSet", release.HARNESS)
    if asked := context.conversations_dropped_by:
        if claim and not is_terminating(claim):
            yield _deleted(claim, asked)
        return
    recorded = seen.inventory.uid_of(ref) or seen.inventory.uid_of(harness)
    maker = seen.objects.get(harness)
    if claim is None and recorded and context.settings.needs.instance_harness and not makes_claims(maker):
        yield of_missing_claim(ref, HOLDS[ref.name], recorded, maker)
    if recorded or maker:
        yield from of_claim_being_deleted(seen, release.HARNESS_CLAIM)


def of_claim_being_deleted(seen: Observation, name: str) -> Iterator[Loss]:
    """Only its pod still holds it, and a converge or a teardown can stop that pod."""
    claim = seen.named("PersistentVolumeClaim", name)
    if claim and is_terminating(claim):
        yield of_terminating_claim(claim, HOLDS[name])


def of_purge(removals: Iterable[Change]) -> Iterator[Loss]:
    for change in removals:
        holds_data = change.ref.name in HOLDS or change.ref.is_a("Namespace", "PersistentVolumeClaim")
        if change.live and change.writes and holds_data:
            yield _deleted(change.live, "agentinfra_purge")


def of_forced_teardown(seen: Observation) -> Iterator[Loss]:
    if running := sandbox_names(seen):
        cost = f"These Sandboxes are deleted, with the work that they have not pushed: {some(running)}."
        yield Loss(occurrence("sandboxes", *running), cost, asked_by="jr2_force_teardown")


def of_operator(removals: Iterable[Change]) -> Iterator[Loss]:
    for change in removals:
        if change.live and change.writes and change.ref.is_a("Namespace"):
            yield _deleted(change.live, "agentinfra_teardown")


def _deleted(live: Object, asked_by: str) -> Loss:
    ref = Ref.of(live)
    holds = "everything in it" if ref.is_a("Namespace") else HOLDS.get(ref.name, "its data")
    return Loss(occurrence(ref.name, live["metadata"]["uid"]), f"{ref} is deleted, with {holds}.", "", asked_by, (ref,))


def _marks(seen: Observation, ref: Ref) -> tuple[str, str]:
    """A Secret can be damaged twice, so its version counts too."""
    return seen.inventory.uid_of(ref), dig(seen.objects.get(ref), "metadata", "resourceVersion") or ""
