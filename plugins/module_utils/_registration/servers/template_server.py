"""ActorTemplates on Substrate's server."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from ..._core.errors import Failure, some
from ..._core.redaction import Redactor
from ..._readiness.verdict import Verdict
from ..._upstream.schema import Message
from ..._upstream.substrate import Substrate
from ..._upstream.substrate_records import GOLDEN_ATESPACE, Name
from ..inputs.template_documents import env_values, template_record
from ..records import TEMPLATE, Key, Record
from ..steps.decisions import Decision
from .golden import golden_verdict, likely_cause
from .server import Objection, Server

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
        return None if found is None else self._record(found)

    def find(self, kind: str, atespace: str, only: Collection[Key] | None = None) -> list[Record]:
        listed = self._client.templates(atespace).items()
        return [self._record(found) for at, found in listed if only is None or Key(kind, at.atespace, at.name) in only]

    def obstacles(self, steps: list[Decision], planned_atespaces: Collection[str]) -> list[str]:
        new = [step.key for step in steps if step.sends]
        known = {*self._client.atespaces(), *planned_atespaces} if new else set()
        return [missing_atespace(key) for key in new if key.atespace not in known]

    def put(self, record: Record) -> Record:
        self._learn(record.message)
        return self._record(self._client.call("CreateActorTemplate", actor_template=record.message))

    def objections(self, records: list[Record], consent: bool) -> dict[Key, Objection]:
        states = {record.key: golden_verdict(record).state for record in records}
        found = {
            key: Objection(f"it {_HOLDS[state]} golden snapshot, which deleting it would destroy. {_CONSENT}")
            for key, state in states.items()
            if state != "failed" and not consent
        }
        if candidates := [record for record in records if record.key not in found]:
            users = defaultdict(set)
            for actor in self._client.actors():
                users[Key(TEMPLATE, actor.template.atespace, actor.template.name)].add(actor.name)
            for record in candidates:
                if actors := users[record.key] - {Name(GOLDEN_ATESPACE, record.identity)}:
                    found[record.key] = Objection(f"these actors use it: {some(sorted(map(str, actors)))}", in_use=True)
        return found

    def delete(self, record: Record) -> None:
        request, _ = self._client.schema.rpc("ateapi.Control", "DeleteActorTemplate")
        takes_options = "options" in request.DESCRIPTOR.fields_by_name
        precondition = {"options": {"uid": record.identity}} if takes_options else {}
        self._client.find("DeleteActorTemplate", actor_template=_ref(record.key), **precondition)

    def judge(self, records: list[Record]) -> dict[Key, Verdict]:
        verdicts = {record.key: golden_verdict(record) for record in records}
        if pending := [record for record in records if verdicts[record.key].state == "pending"]:
            try:
                workers = self._client.workers()
            except Failure:  # The cause is only a hint.
                pending = []
            for record in pending:
                verdicts[record.key] = Verdict(
                    "pending", f"{verdicts[record.key].reason}: {likely_cause(record, workers)}"
                )
        return {
            key: Verdict("failed", self._redactor.scrub(verdict.reason)) if verdict.state == "failed" else verdict
            for key, verdict in verdicts.items()
        }

    def _record(self, message: Message) -> Record:
        self._learn(message)
        return template_record(message)

    def _learn(self, message: Message) -> None:
        for value in env_values(message):
            self._redactor.learn(value)


def missing_atespace(key: Key) -> str:
    return f"{key}: its atespace does not exist. Add {key.atespace} to substrate_atespaces, or create it yourself"


def _ref(key: Key) -> dict[str, str]:
    return {"atespace": key.atespace, "name": key.name}
