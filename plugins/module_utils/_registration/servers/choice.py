"""Which servers a run has to ask. Only loading one imports gRPC."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..inputs.request import Target
from ..ledger import Ledger
from ..records import Side

if TYPE_CHECKING:
    from .backend import Backend


def with_records(targets: Iterable[Target], ledger: Ledger, owner: str) -> list[Target]:
    sides: set[Side] = {key.side for key in ledger.keys_of(owner)}
    return [target for target in targets if target.side in sides]


def load_backends(targets: Iterable[Target]) -> list[Backend]:
    if not (needed := list(targets)):
        return []
    from .backend import Backend

    return [Backend(target) for target in needed]
