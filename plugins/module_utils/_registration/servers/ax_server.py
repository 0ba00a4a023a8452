"""Workspaces, Gateways and Models on AX's server."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from ..._core.errors import Failure
from ..._kube.client.cluster import Cluster, concurrently
from ..._kube.client.http import ApiError
from ..._kube.objects import Ref, dig
from ..._readiness.verdict import Verdict
from ..._upstream.ax import Ax
from ..._upstream.channel import RpcError
from ..._upstream.schema import Message, UnknownShape, field_of
from ..inputs.ax_documents import ax_record
from ..records import Key, Record, Shift
from ..steps.decisions import Decision
from .ax_effects import NEEDED_BY_TASKS, OPEN, allows_everything, caveat, users_of, why_needed
from .server import Objection, Server, unknown_users

_EQUAL = "AX has it as registered"


class AxServer(Server):
    proto_check = "weaker: AX has no reflection, so its RPCs are probed and every write is read back"
    overwrites = True

    def __init__(self, client: Ax, cluster: Cluster) -> None:
        self._client, self._cluster = client, cluster

    def get(self, key: Key) -> Record | None:
        found = self._ask(f"Get{key.kind}", atespace=key.atespace, name=key.name)
        return None if found is None else ax_record(key.kind, found)

    def find(self, kind: str, atespace: str, only: Collection[Key] | None = None) -> list[Record]:
        reply = self._ask(f"List{kind}s", atespace=atespace)
        return [
            ax_record(kind, found)
            for found in (() if reply is None else field_of(reply, f"{kind.lower()}s"))
            if only is None or Key(kind, found.metadata.atespace, found.metadata.name) in only
        ]

    def obstacles(self, steps: list[Decision], planned_atespaces: Collection[str]) -> list[str]:
        kinds = {step.key.kind for step in steps if step.sends or step.outcome == "deleted"}
        # A rollback can need any of them.
        self._client.probe(verb + kind for kind in kinds for verb in ("Get", "Update", "Delete"))
        return []

    def put(self, record: Record) -> None:
        # The reply only echoes the request.
        self._client.call(f"Update{record.key.kind}", **{record.key.kind.lower(): record.message})

    def objections(self, records: list[Record], consent: bool) -> dict[Key, Objection]:
        tasks_in, found = self._task_lister(), {}
        for key in (record.key for record in records if record.key.kind in NEEDED_BY_TASKS):
            try:
                if users := users_of(key, tasks_in(key.atespace)):
                    found[key] = Objection(why_needed(key, users))
            except UnknownShape as shape:
                found[key] = unknown_users(shape)
        return found

    def caveats(self, shifts: list[Shift]) -> dict[Key, str]:
        tasks_in = self._task_lister()

        def users(key: Key) -> list[str]:
            return users_of(key, tasks_in(key.atespace))

        return {shift.key: said for shift in shifts if (said := caveat(shift, partial(users, shift.key)))}

    def delete(self, record: Record) -> None:
        self._client.find(f"Delete{record.key.kind}", atespace=record.key.atespace, name=record.key.name)

    def judge(self, records: list[Record]) -> dict[Key, Verdict]:
        models = (record for record in records if record.key.kind == "Model")
        references = ((record.key, record.message.spec.secret_key) for record in models)
        needs = {key: (Ref("v1", "Secret", to.name, key.atespace), to.key) for key, to in references if to.name}
        refs = list({ref for ref, _ in needs.values()})
        secrets = dict(zip(refs, concurrently(self._secret_keys, refs), strict=True))
        verdicts = {
            record.key: Verdict("ready", f"{_EQUAL}, and {OPEN}" if allows_everything(record) else _EQUAL)
            for record in records
        }
        return verdicts | {key: _model_verdict(ref, name, secrets[ref]) for key, (ref, name) in needs.items()}

    def _task_lister(self) -> Callable[[str], list[Message]]:
        """A Task looks only in its own atespace. Each is asked once, as a server that hangs costs a deadline."""
        answers: dict[str, list[Message] | Failure] = {}

        def tasks_in(atespace: str) -> list[Message]:
            if atespace not in answers:
                try:
                    answers[atespace] = self._client.tasks(atespace)
                except Failure as failure:
                    answers[atespace] = failure
            if isinstance(answer := answers[atespace], Failure):
                raise answer
            return answer

        return tasks_in

    def _ask(self, rpc: str, **fields: Any) -> Message | None:
        try:
            return self._client.find(rpc, **fields)
        except RpcError as error:
            if error.code == "UNIMPLEMENTED":
                raise self._client.lacks([rpc]) from None
            raise

    def _secret_keys(self, ref: Ref) -> set[str] | Verdict:
        try:
            secret = self._cluster.get(ref)
        except ApiError as error:
            if error.status != 403:
                raise
            return Verdict("unknown", f"{_EQUAL}, but this user may not read {ref}")
        if secret is None:
            return Verdict("pending", f"{ref} does not exist")
        return {name for name, value in (dig(secret, "data") or {}).items() if value}


def _model_verdict(secret: Ref, name: str, found: set[str] | Verdict) -> Verdict:
    if isinstance(found, Verdict):
        return found
    if name not in found:
        return Verdict("pending", f"{secret} has no value under the key {name}")
    return Verdict("ready", f"{_EQUAL}, and {secret} has the key {name}")
