"""What some layers of an Instance would do, as `planning.make_plan` finds it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ..._core.losses import Loss
from ..._kube.apply.inventory import Inventory
from ..._kube.apply.plan import Change
from ..images.choice import Choice
from ..render.context import Context


@dataclass
class InstancePlan:
    context: Context
    changes: list[Change]
    unwanted: list[Change]
    images: Choice
    # Both by layer. A note that is "" is removed from the inventory.
    losses: dict[str, list[Loss]]
    notes: dict[str, Mapping[str, str]]

    @property
    def inventory(self) -> Inventory:
        return self.context.seen.inventory

    def changes_of(self, *layers: str) -> list[Change]:
        return [change for change in self.changes if change.layer in layers]

    def unwanted_of(self, *layers: str) -> list[Change]:
        return [change for change in self.unwanted if change.layer in layers]

    def losses_of(self, *layers: str) -> list[Loss]:
        return [loss for layer, losses in self.losses.items() if layer in layers for loss in losses]

    def outdated(self, layer: str) -> bool:
        return any(change.writes for change in self.changes_of(layer))

    def notes_after(self, layer: str) -> dict[str, str]:
        changed = self.notes[layer]
        return {name: text for name, text in {**self.inventory.notes, **changed}.items() if text or name not in changed}

    def must_write(self, *layers: str) -> bool:
        differs = any(self.outdated(each) or self.notes_after(each) != self.inventory.notes for each in layers)
        return differs or self.inventory.lacks(self.changes_of(*layers))

    def must_prune(self, *layers: str) -> bool:
        recorded = self.inventory.entries
        return any(c.writes or (c.ref in recorded and not c.postponed) for c in self.unwanted_of(*layers))
