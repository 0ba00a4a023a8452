"""Nothing may start the API server on a database that a restore has yet to fill."""

from __future__ import annotations

from ..._core.errors import Failure
from ..stored.record import Record


def unfinished_restore(record: Record) -> str:
    """What is unfinished and how to go on, or "" if no restore is."""
    if not record.restoring:
        return ""
    return f"the restore of the backup {record.restoring} is unfinished; restore.yml goes on with it"


def refuse_during_restore(record: Record) -> None:
    if unfinished := unfinished_restore(record):
        raise Failure(
            f"This must wait, since {unfinished}. Nothing was changed. To give the restore up, run "
            "teardown.yml with agentinfra_teardown=substrate, which keeps the data."
        )
