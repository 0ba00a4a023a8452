"""What a platform's writer refuses to destroy unless a loss that names it has passed the gate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ..._core.errors import Failure
from ..._core.losses import Gate
from ..objects import Object, Ref, dig

_HOLD_DATA = ("PersistentVolumeClaim", "PersistentVolume", "Namespace")


@dataclass(frozen=True)
class Safekeeping:
    gate: Gate
    # The platform's Secrets that hold keys, each with the entries that cannot be made again.
    keys: Mapping[Ref, tuple[str, ...]]

    def allows_deleting(self, ref: Ref) -> bool:
        return ref in self.gate.cleared or not (ref.is_a(*_HOLD_DATA) or ref in self.keys)

    def check_delete(self, ref: Ref) -> None:
        if not self.allows_deleting(ref):
            raise _unguarded(ref)

    def check_write(self, ref: Ref, live: Object | None, body: Object) -> None:
        for entry in self.keys.get(ref, ()):
            stored = dig(live, "data", entry)
            if stored and stored != dig(body, "data", entry) and ref not in self.gate.cleared:
                raise _unguarded(ref)


def _unguarded(ref: Ref) -> Failure:
    return Failure(
        f"The run stopped before it destroyed what {ref} holds, for which it has no consent. "
        "This is a fault in the collection; please report it."
    )
