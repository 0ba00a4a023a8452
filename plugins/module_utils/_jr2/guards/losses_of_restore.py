"""What a restore would replace. These are pure functions, and the reconciler's gate judges them."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.errors import some
from ..._core.losses import Loss, occurrence
from ..._kube.apply.plan import Change
from ..._kube.objects import Object, Ref, dig, is_terminating
from ..live.observation import Observation
from ..live.sandboxes import sandbox_names
from ..upstream import release
from .losses import HOLDS, key_secrets

_REMEDY = "To keep it, take a backup with backup.yml first."
_COST_OF_THE_OLD = {
    release.INSTANCE_SECRET: "Callers with the present token get 401, and another signing key cuts off every Sandbox.",
    release.HELD_CA_SECRET: "Running Sandboxes trust only the present CA.",
}
_COST_OF_THE_OLD_DEPLOY_KEY = "The git host has to know the backup's deploy key."


def of_restore(seen: Observation, changes: list[Change], backup: str, created: str) -> Iterator[Loss]:
    # Every restore writes the inventory, so a name that is left in a variables file never rewinds the data again.
    marks = (backup, *_identity(seen.inventory.live))
    for change in changes:
        ref, live = change.ref, change.live
        if live and ref.is_a("PersistentVolumeClaim") and (dig(live, "spec", "volumeName") or is_terminating(live)):
            cost = f"{ref} holds {HOLDS[ref.name]}, and is put back to {created}. Whatever is newer is lost."
            if ref.name == release.STATE_CLAIM and (running := sandbox_names(seen)):
                cost += f" These Sandboxes can lose their runs, and their unpushed work: {some(running)}."
            # It names no object, since the claim itself stays and must not go with its StatefulSet.
            yield Loss(occurrence(ref.name, *marks, live["metadata"]["uid"]), cost, _REMEDY)
        elif live and change.wanted and (differing := _differing_keys(seen, live, change.wanted.body)):
            consequence = _COST_OF_THE_OLD.get(ref.name, _COST_OF_THE_OLD_DEPLOY_KEY)
            cost = f"{ref} differs from the backup in {some(differing)}, and is overwritten. {consequence}"
            yield Loss(occurrence(ref.name, *marks, *_identity(live)), cost, _REMEDY, objects=(ref,))


def _differing_keys(seen: Observation, live: Object, wanted: Object) -> list[str]:
    names = key_secrets(seen.instance).get(Ref.of(live), ("identity",))
    return [name for name in names if (stored := dig(live, "data", name)) and stored != dig(wanted, "data", name)]


def _identity(body: Object | None) -> tuple[str | None, str | None]:
    return dig(body, "metadata", "uid"), dig(body, "metadata", "resourceVersion")
