"""What a restore would replace. These are pure functions, and the reconciler's gate judges them."""

from __future__ import annotations

from dataclasses import replace

from ..._core.errors import some
from ..._core.losses import Loss, occurrence
from ..._kube.apply.plan import Change
from ..._kube.objects import Object, Ref, dig, is_terminating
from ..live.observation import Observation
from ..live.restore_note import RestoreNote
from ..live.sandboxes import sandbox_names
from ..upstream import release
from ..upstream.volumes import VOLUMES
from .losses import HOLDS, key_secrets

_REMEDY = "To keep it, take a backup with backup.yml first."
_COST_OF_THE_OLD = {
    release.INSTANCE_SECRET: "Callers with the present token get 401, and another signing key cuts off every Sandbox.",
    release.HELD_CA_SECRET: "Running Sandboxes trust only the present CA.",
}
_COST_OF_THE_OLD_DEPLOY_KEY = "The git host has to know the backup's deploy key."


def of_restore(seen: Observation, changes: list[Change], backup: str, created: str) -> dict[str, Loss]:
    """By the name of the claim or the Secret."""
    losses = {}
    # Every restore writes the inventory, so a name that is left in a variables file never rewinds the data again.
    marks = (backup, *_identity(seen.inventory.live))
    for change in changes:
        ref, live = change.ref, change.live
        if ref.is_a("PersistentVolumeClaim") and _can_hold_data(change):
            cost = f"{ref} holds {HOLDS[ref.name]}, and is put back to {created}. Whatever is newer is lost."
            if ref.name == release.STATE_CLAIM and (running := sandbox_names(seen)):
                cost += f" These Sandboxes can lose their runs, and their unpushed work: {some(running)}."
            # It names no object, since the claim itself stays and must not go with its StatefulSet.
            losses[ref.name] = Loss(occurrence(ref.name, *marks, dig(live, "metadata", "uid")), cost, _REMEDY)
        elif live and change.wanted and (differing := _differing_keys(seen, live, change.wanted.body)):
            consequence = _COST_OF_THE_OLD.get(ref.name, _COST_OF_THE_OLD_DEPLOY_KEY)
            cost = f"{ref} differs from the backup in {some(differing)}, and is overwritten. {consequence}"
            losses[ref.name] = Loss(occurrence(ref.name, *marks, *_identity(live)), cost, _REMEDY, objects=(ref,))
    return losses


def on_resuming(losses: dict[str, Loss], note: RestoreNote) -> dict[str, Loss]:
    """The first run's consent holds. Any other claim was empty then, and has only what that run put in."""
    return {
        name: replace(loss, asked_by="the restore that this run finishes") if name in note.replaces else loss
        for name, loss in losses.items()
        if name in note.replaces or name not in (volume.claim for volume in VOLUMES)
    }


def _can_hold_data(claim: Change) -> bool:
    """A patch can point a new claim at a volume that exists."""
    specs = [dig(body, "spec") or {} for body in (claim.live, claim.wanted.body if claim.wanted else None)]
    return is_terminating(claim.live) or any(spec.get("volumeName") for spec in specs)


def _differing_keys(seen: Observation, live: Object, wanted: Object) -> list[str]:
    names = key_secrets(seen.instance).get(Ref.of(live), ("identity",))
    return [name for name in names if (stored := dig(live, "data", name)) and stored != dig(wanted, "data", name)]


def _identity(body: Object | None) -> tuple[str | None, str | None]:
    return dig(body, "metadata", "uid"), dig(body, "metadata", "resourceVersion")
