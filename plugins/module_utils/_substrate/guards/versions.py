"""Refusals that compare what is recorded with what would follow it."""

from __future__ import annotations

from collections.abc import Collection

from ..._core.errors import refuse
from ..live.api import schema_of
from ..live.migrations import number
from ..live.workloads import digest
from ..readiness.probes import ledger_version
from ..steps.run import Run
from ..stored.record import Record
from ..stored.release import Release
from .compatibility import migration_changes, proto_changes, refuse_incompatible

NEVER_READY = (
    "If the install has never been ready, it cannot be upgraded. To replace it, run teardown.yml with "
    "agentinfra_teardown=substrate, which keeps its data, and then site.yml with the new variables."
)


def refuse_new_images(record: Record, release: Release) -> None:
    """The same digest from another registry is the same image."""
    refuse(
        f"Version {release.version} was installed with other images, so nothing was changed. All of a version's images "
        "change together: give the new build its own substrate_version, and use substrate_upgrade.yml:",
        (
            f"substrate_images.{name} is {digest(image)}, and {digest(record.proven[name])} is installed"
            for name, image in release.images.items()
            if digest(record.proven.get(name, image)) != digest(image)
        ),
    )


def refuse_unfit_successor(run: Run, old: Release, new: Release, allowed: Collection[str]) -> None:
    found = [*proto_changes(schema_of(old).outline, schema_of(new).outline)]
    found += migration_changes(applied_migrations(run, old), new.migrations)
    refuse_incompatible(f"Version {new.version} cannot take over the records of {old.version}", found, allowed)


def applied_migrations(run: Run, release: Release) -> dict[str, str]:
    """Where the ledger cannot be read, every file that may have run is taken to have."""
    ledger = ledger_version(run.cluster, release)
    return {name: text for name, text in run.record.migrations.items() if ledger is None or number(name) <= ledger}
