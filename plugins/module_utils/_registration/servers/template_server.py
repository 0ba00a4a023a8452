"""ActorTemplates on Substrate's server."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from functools import partial

from ..._core.errors import Failure
from ..._core.redaction import Redactor
from ..._readiness.verdict import Verdict
from ..._upstream.schema import UnknownShape
from ..._upstream.substrate import Substrate
from ..inputs.template_documents import template_record
from ..records import Key, Record
from ..steps.decisions import Decision
from .dependents import dependents
from .env_masking import without_env_values
from .golden import golden_verdict, likely_cause
from .server import Objection, Server, unknown_users

_CONSENT = "Only actor_template with state: absent and delete_golden_snapshot: true deletes it"
_HOLDS = {"ready": "has a", "pending": "is still making its", "unknown": "may have a"}


class TemplateServer(Server):
    proto_check = "exact: the server's reflection equals the source's proto"
    overwrites = False

    def __init__(self, client: Substrate, redactor: Redactor) -> None:
        self._client, self._redactor = client, redactor
        client.verify_proto()

    def get(self, key: Key) -> Record | None:
        found = self._client.find("GetActorTemplate", actor_template=_ref(key))
        return None if found is None else template_record(found)

    def find(self, kind: str, atespace: str, only: Collection[Key] | None = None) -> list[Record]:
        listed = self._client.templates(atespace).items()
        return [
            template_record(found) for at, found in listed if only is None or Key(kind, at.atespace, at.name) in only
        ]

    def obstacles(self, steps: list[Decision], planned_atespaces: Collection[str]) -> list[str]:
        new = [step.key for step in steps if step.sends]
        if new:
            self._client.require("CreateActorTemplate")
        if any(step.outcome == "deleted" for step in steps):
            self._client.require("DeleteActorTemplate")
        known = {*self._client.atespaces(), *planned_atespaces} if new else set()
        return [missing_atespace(key) for key in new if key.atespace not in known]

    def put(self, record: Record) -> Record:
        return template_record(self._about(record).call("CreateActorTemplate", actor_template=record.request))

    def objections(self, records: list[Record], consent: bool) -> dict[Key, Objection]:
        states = {record.key: golden_verdict(record).state for record in records}
        found = {
            key: Objection(f"it {_HOLDS[state]} golden snapshot, which deleting it would destroy. {_CONSENT}")
            for key, state in states.items()
            if state != "failed" and not consent
        }
        if candidates := [record for record in records if record.key not in found]:
            try:
                found |= dependents(candidates, self._client.actors(), self._client.tags(required=True))
            except UnknownShape as shape:
                found |= {record.key: unknown_users(shape) for record in candidates}
        return found

    def delete(self, record: Record) -> None:
        request, _ = self._client.schema.rpc("ateapi.Control", "DeleteActorTemplate")
        takes_options = "options" in request.DESCRIPTOR.fields_by_name
        precondition = {"options": {"uid": record.identity}} if takes_options else {}
        self._about(record).find("DeleteActorTemplate", actor_template=_ref(record.key), **precondition)

    def judge(self, records: list[Record]) -> dict[Key, Verdict]:
        verdicts = {record.key: golden_verdict(record) for record in records}
        for record in records:
            if verdicts[record.key].state == "failed":
                reason = without_env_values(record.message, verdicts[record.key].reason)
                verdicts[record.key] = Verdict("failed", self._redactor.scrub(reason))
        if pending := [record for record in records if verdicts[record.key].state == "pending"]:
            with contextlib.suppress(Failure):  # The cause is only a hint.
                workers = self._client.workers()
                for record in pending:
                    reason = f"{verdicts[record.key].reason}: {likely_cause(record, workers)}"
                    verdicts[record.key] = Verdict("pending", reason)
        return verdicts

    def _about(self, record: Record) -> Substrate:
        return self._client.hiding(partial(without_env_values, record.message))


def missing_atespace(key: Key) -> str:
    return f"{key}: its atespace does not exist. Add {key.atespace} to substrate_atespaces, or create it yourself"


def _ref(key: Key) -> dict[str, str]:
    return {"atespace": key.atespace, "name": key.name}
