"""The inventory's note of the last restore. `docs/dev/stored-formats.md` gives the format."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace

from ..._kube.apply.inventory import Inventory

_NOTE = "restore"


@dataclass(frozen=True)
class RestoreNote:
    backup: str = ""
    created: str = ""
    finished: bool = True
    # The UIDs of the workloads that it set out to stop. Any other has been started since, and can have new data.
    workloads: tuple[str, ...] = ()
    # The names of the claims and Secrets that it had consent to replace.
    replaces: tuple[str, ...] = ()

    @classmethod
    def read(cls, inventory: Inventory) -> RestoreNote:
        if _NOTE not in inventory.notes:
            return cls()
        try:
            stored = json.loads(inventory.notes[_NOTE])
            lists = (tuple(stored["workloads"]), tuple(stored["replaces"]))
            return cls(stored["backup"], stored["created"], stored["finished"] is True, *lists)
        except (KeyError, TypeError, ValueError):
            return cls("", "an unknown time", finished=False)

    def put_in(self, inventory: Inventory) -> None:
        stored = {"backup": self.backup, "created": self.created, "finished": self.finished}
        inventory.notes[_NOTE] = json.dumps({**stored, "workloads": self.workloads, "replaces": self.replaces})


def forget_restore(inventory: Inventory) -> None:
    """For when the workloads leave the record, since only they show that the data has moved on."""
    if (note := RestoreNote.read(inventory)).finished:
        inventory.notes.pop(_NOTE, None)
    else:  # It still holds converges off, and finishing it takes consent again.
        replace(note, backup="").put_in(inventory)


def unfinished_restore(inventory: Inventory) -> str:
    """What to tell the user, or "" if no restore is unfinished."""
    note = RestoreNote.read(inventory)
    if note.finished:
        return ""
    return (
        f"The restore of the backup of {note.created} has not finished, so the volumes may hold only a part of it. "
        "Run restore.yml again with that archive"
    )
