"""How an object passes from a set of `apply` to another owner."""

from __future__ import annotations

import re
import shlex
from functools import cache

from ..._core.errors import Failure
from ..client.cluster import Cluster
from ..objects import Object, Ref, annotations_of
from .inventory import Inventory
from .ownership import OWNER_ANNOTATION, Owner

_SET = re.compile(r"the set (\S+) of \S+ in (\S+)")


def set_title(name: str, owner: str, home: str) -> str:
    return f"the set {name} of {owner} in {home}"


def set_inventory(name: str, home: str) -> Ref:
    return Ref("v1", "ConfigMap", f"agentinfra.set.{name}", home)


class Handovers:
    """A set leaves its marks on what it keeps, so that it can list that again. Its inventory says what it holds."""

    def __init__(self, cluster: Cluster, owner: Owner) -> None:
        self._cluster, self._owner = cluster, owner
        self._inventory = cache(self._read_inventory)

    def objection(self, live: Object, recorded_uid: str, wanted: Object) -> str:
        objection = self._owner.objection(live, recorded_uid, wanted)
        marks = dict(annotations_of(live))
        holder = marks.pop(OWNER_ANNOTATION, "")
        if not objection or not (parts := _SET.fullmatch(holder)):
            return objection
        inventory = self._inventory(set_inventory(parts[1], parts[2]), holder)
        if inventory is None or Ref.of(live) in inventory.entries:
            return f"{objection}. {self._how_to_move(Ref.of(live))}" if _SET.fullmatch(self._owner.name) else objection
        unmarked = {**live, "metadata": {**live["metadata"], "annotations": marks}}
        remaining = self._owner.objection(unmarked, "", wanted)
        return remaining and f"{remaining}. It was left by {holder}"

    def _read_inventory(self, ref: Ref, holder: str) -> Inventory | None:
        try:
            return Inventory.read(self._cluster, ref, holder)
        except Failure:  # Without the proof that it has let go, it has not.
            return None

    def _how_to_move(self, ref: Ref) -> str:
        where = ["--namespace", ref.namespace] if ref.namespace else []
        subject = f"{ref.kind.lower()}{ref.group and '.'}{ref.group}/{ref.name}"
        command = ["kubectl", "annotate", "--overwrite", *where, subject, f"{OWNER_ANNOTATION}={self._owner.name}"]
        return (
            f"To move it here, take it off that set's list, and before that set runs again, run: {shlex.join(command)}"
        )
