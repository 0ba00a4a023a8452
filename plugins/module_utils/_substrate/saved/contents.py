"""Substrate's part of a backup. `docs/dev/stored-formats.md` gives the format."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..._core.errors import Failure
from ..._kube.objects import LAST_APPLIED, Object, Ref, annotations_of, labels_of, skeleton
from ..guards.compatibility import postgres_major
from ..live import stores
from ..render.database import postgres_container
from ..stored.release import Release

RECORD, DUMP = "substrate/install.json", "substrate/database.sql"
MOVED_ON = (
    "Buckets are not in the backup, and their snapshots may have moved on since it was taken. An actor whose snapshot "
    "has been replaced or deleted cannot resume from the restored record."
)
NO_DATABASE = "The external database is not in the backup. Back it up and restore it with its own tools."


@dataclass(frozen=True)
class Identity:
    """What an install must share with the one that was saved."""

    version: str
    commit: str
    tree: str
    bundled: bool
    schema: str
    # The bundled database's major version, if its image's tag says.
    postgres: str
    snapshots: str

    @classmethod
    def of(cls, release: Release) -> Identity:
        databases, bodies = release.workloads("database"), {item.ref: item.body for item in release.items}
        return cls(
            release.version,
            release.commit,
            release.tree,
            bundled=bool(databases),
            schema=release.database_schema,
            postgres=postgres_major(postgres_container(databases[0])["image"]) if databases else "",
            snapshots=stores.snapshot_store(stores.environment(release.atelet, bodies.get)),
        )

    def misfits(self, wanted: Identity) -> Iterator[str]:
        """Why this backup cannot become the install that the variables describe."""
        if (self.version, self.commit) != (wanted.version, wanted.commit):
            yield (
                f"It is of version {self.version} (commit {self.commit}, tree {self.tree}), and the variables ask for "
                f"{wanted.version} (commit {wanted.commit}). Restore with that version's variables, and then upgrade"
            )
        if self.bundled and not wanted.bundled:
            yield "It has a dump of the bundled database, and substrate_database has a url. Take the url out"
        elif wanted.bundled and not self.bundled:
            yield "It has no dump, since its database was external. Give that database's url in substrate_database"
        if self.schema != wanted.schema:
            yield f"Its records are in the schema {self.schema}. Set schema: {self.schema} in substrate_database"
        if self.postgres and wanted.postgres and int(wanted.postgres) < int(self.postgres):
            yield f"Its dump is of PostgreSQL {self.postgres}, which {wanted.postgres} cannot load. Use the newer image"


@dataclass(frozen=True)
class Contents:
    identity: Identity
    # After a rollback, the dump has migrations that its version lacks.
    migrations: Mapping[str, str]
    pools: Mapping[Ref, Object]
    # The data of the ledger's ConfigMap, or nothing if there was none.
    ledger: Mapping[str, str]
    # The database had no records, so it has none once the dump is loaded.
    was_empty: bool

    def as_data(self) -> Object:
        return {
            "version": self.identity.version,
            "commit": self.identity.commit,
            "tree": self.identity.tree,
            "bundled": self.identity.bundled,
            "schema": self.identity.schema,
            "postgres": self.identity.postgres,
            "snapshots": self.identity.snapshots,
            "migrations": dict(self.migrations),
            "pools": list(map(_portable, self.pools.values())),
            "ledger": dict(self.ledger),
            "empty": self.was_empty,
        }

    @classmethod
    def from_data(cls, data: Object) -> Contents:
        try:
            pin = data["version"], data["commit"], data["tree"]
            identity = Identity(*pin, data["bundled"], data["schema"], data["postgres"], data["snapshots"])
            pools = {Ref.of(pool): pool for pool in data["pools"]}
            return cls(identity, data["migrations"], pools, data["ledger"], data["empty"])
        except (KeyError, TypeError):
            raise Failure(f"This release cannot read {RECORD} in the backup, so nothing was changed.") from None


def _portable(pool: Object) -> Object:
    """Without what ties it to one cluster."""
    annotations = {name: text for name, text in annotations_of(pool).items() if name != LAST_APPLIED}
    marks = {part: found for part, found in (("labels", labels_of(pool)), ("annotations", annotations)) if found}
    return {**skeleton(Ref.of(pool), **marks), "type": pool["type"], "data": pool["data"]}
