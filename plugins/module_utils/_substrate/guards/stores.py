"""Holds every change of an install to the database, the snapshot store and the login providers that it has."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from ..._core.errors import some
from ..._core.losses import Loss, occurrence
from ..._kube.apply.managers import entries_of
from ..._kube.apply.plan import Change
from ..._kube.client.mutations import FIELD_MANAGER
from ..._kube.objects import Object, Ref, dig
from ..live import stores
from ..live.stores import API_SERVER, BUNDLED, SCHEMA, URL, Lookup
from ..live.workloads import digest
from ..names import OWN_PROVIDER
from ..render.authentication import AUTHENTICATION
from ..render.database import CONNECTION, postgres_container
from ..steps.run import Run
from ..stored.release import Release
from .compatibility import database_change, postgres_major, refuse_incompatible

_STAGES = ("settings", "database", "api", "atelet")
_RECORDS = "every actor, template and tag"
_NOT_BY_ROLLBACK = (
    "To go back and keep it, retire the old version with substrate_retire. Then run substrate_upgrade.yml with "
    "that version's commit and images, and today's other variables."
)


@dataclass(frozen=True)
class Intent:
    """What the user has said, beside the release itself."""

    # substrate_allow_incompatible
    allowed: Collection[str] = ()
    # A rollback applies a stored release, so no variable can change what it would do.
    from_variables: bool = True
    drops_providers: bool = False


def plan_stores(run: Run, release: Release) -> list[Change]:
    return run.plan(item for item in release.items if item.stage in _STAGES)


def store_losses(run: Run, release: Release, changes: list[Change], intent: Intent) -> list[Loss]:
    """`changes` must cover those of `plan_stores`. A PostgreSQL that cannot open the data is refused outright."""
    # A rollback's release can lack the database's objects, which no change shows.
    if intent.from_variables and not any(change.writes for change in changes if change.layer in _STAGES):
        return []
    comparison = _Comparison(run, release, changes, intent)
    comparison.refuse_other_postgres()
    return [*comparison.of_database(), *comparison.of_snapshots(), *comparison.of_providers()]


class _Comparison:
    """What is live against what is planned. The record speaks only for an object that is gone, as after a teardown."""

    def __init__(self, run: Run, release: Release, changes: Iterable[Change], intent: Intent) -> None:
        self._run, self._release, self._intent = run, release, intent
        self._changes = {change.ref: change for change in changes}
        record = run.record
        has_run = record.torn_down or record.database or record.inventory.uid_of(API_SERVER)
        self._recorded = record.releases[record.installed] if has_run else None
        self._recorded_bodies = {item.ref: item.body for item in (self._recorded.items if self._recorded else ())}
        self._read: Lookup = cache(run.cluster.get)
        self._old, self._new = stores.api_environment(self._before), stores.api_environment(self._after)
        run.task.hide(stores.exposed_urls(self._live))

    def refuse_other_postgres(self) -> None:
        for workload in self._release.workloads("database"):
            if not (before := self._before(Ref.of(workload))):
                continue
            old, new = (postgres_container(body)["image"] for body in (before, workload))
            found = list(database_change(old, new))
            refuse_incompatible("The bundled database would not start again", found, self._intent.allowed)
            if not (postgres_major(old) and postgres_major(new)) and (digest(old) or old) != (digest(new) or new):
                self._run.task.warn(
                    "The PostgreSQL image changes, and without a tag on both images their major versions cannot be "
                    "compared. Another major version cannot open the data."
                )

    def of_database(self) -> Iterator[Loss]:
        old, new = self._old_database(), stores.database_of(self._new.get(URL, ""))
        old_schema = self._old.get(SCHEMA) or (self._recorded.database_schema if self._recorded else "public")
        new_schema = self._new.get(SCHEMA) or old_schema
        if old and new and old != new and (old != stores.EXTERNAL or new == BUNDLED):
            yield self._loss("database", old, new, *_leaving_database(old, new))
        elif old and old_schema != new_schema:
            cost = f"The API server would use the schema {new_schema}, and no longer see {_RECORDS} in {old_schema}."
            remedy = f"Nothing moves them. To keep them, set schema: {old_schema} in substrate_database."
            yield self._loss("schema", old_schema, new_schema, cost, remedy)
        elif new == BUNDLED and not self._release.workloads("database"):
            cost = f"Version {self._release.version} had no bundled database, so the one with {_RECORDS} would stop."
            yield self._loss("database", old, "", cost, "")

    def of_snapshots(self) -> Iterator[Loss]:
        moves: dict[tuple[str, str], Object | None] = {
            (stores.snapshot_store(self._old), stores.snapshot_store(self._new)): None
        }
        # Where both change, the name is atelet's. It changes last, so a run that was killed is not asked anew.
        read = self._before if self._run.record.torn_down else self._live
        if atelet := read(Ref.of((self._recorded or self._release).atelet)):
            planned = self._after(Ref.of(self._release.atelet))
            before, after = stores.environment(atelet, self._before), stores.environment(planned, self._after)
            moves[stores.snapshot_store(before), stores.snapshot_store(after)] = atelet
        for (old, new), workload in moves.items():
            if old and new and old != new:
                cost = (
                    f"The snapshot store would change from {old} to {new}. No suspended actor could resume and no "
                    "template could start one, unless the same snapshots are there."
                )
                remedy = "To keep the store, describe it in substrate_snapshots. To move it, copy the buckets first."
                yield self._loss("snapshots", old, new, cost, remedy, by=workload)

    def of_providers(self) -> Iterator[Loss]:
        live, staying = self._live(AUTHENTICATION), stores.issuers(self._after(AUTHENTICATION)).values()
        dropped = [
            f"{name} ({issuer})"
            for name, issuer in stores.issuers(live).items()
            if name != OWN_PROVIDER and issuer not in staying
        ]
        # What the variables asked for, they can ask for again. A rollback need only keep the installed version's.
        installed = stores.issuers(self._recorded_bodies.get(AUTHENTICATION)).values()
        is_undone = self._intent.from_variables or set(installed) <= set(staying)
        if dropped and not (is_undone and _we_wrote(live)):
            cost = f"{AUTHENTICATION} would lose the login provider {some(dropped)}, whose users would be locked out."
            remedy = "To keep it, copy its entry to substrate_jwt_providers."
            asked_by = "substrate_jwt_providers: []" if self._intent.drops_providers else ""
            yield self._loss("providers", some(dropped), "", cost, remedy, asked_by)

    def _old_database(self) -> str:
        if found := stores.database_of(self._old.get(URL, "")):
            return found
        if not self._recorded:
            return ""
        return BUNDLED if self._recorded.workloads("database") else self._run.record.database or stores.EXTERNAL

    def _live(self, ref: Ref) -> Object | None:
        return self._changes[ref].live if ref in self._changes else self._read(ref)

    def _before(self, ref: Ref) -> Object | None:
        return self._live(ref) or self._recorded_bodies.get(ref)

    def _after(self, ref: Ref) -> Object | None:
        change = self._changes.get(ref)
        return (change.after or change.wanted.body) if change and change.wanted else self._live(ref)

    def _loss(
        self, subject: str, old: str, new: str, cost: str, remedy: str, asked_by: str = "", by: Object | None = None
    ) -> Loss:
        # Each of these changes rolls the workload, so its generation tells one occurrence from the next.
        server = dig(by or self._live(API_SERVER), "metadata") or {}
        name = occurrence(f"substrate-{subject}", old, new, server.get("uid"), server.get("generation"))
        return Loss(name, cost, remedy if self._intent.from_variables else _NOT_BY_ROLLBACK, asked_by)


def _leaving_database(old: str, new: str) -> tuple[str, str]:
    """The cost and the remedy. No part of a URL is shown."""
    unseen = f"and no longer see {_RECORDS}, since nothing moves them"
    if old == BUNDLED:
        return (
            f"The API server would leave the bundled database for an external one, {unseen}. "
            "The bundled database would be removed, though its volume stays.",
            "To keep it, take url out of substrate_database. To move it, restore a dump at the new address first.",
        )
    other = "the bundled one" if new == BUNDLED else "one with another host, port or name"
    return (
        f"The API server would leave its external database for {other}, {unseen}. The old URL would not be kept.",
        f"To keep the database, set url in substrate_database. A running install has it as {URL}, in {CONNECTION} "
        f"or {stores.SETTINGS[0]}.",
    )


def _we_wrote(config: Object | None) -> bool:
    return any(
        entry["manager"] == FIELD_MANAGER and dig(entry, "fieldsV1", "f:data", "f:authentication.yaml") is not None
        for entry in entries_of(config or {})
    )
