"""Workspaces, Gateways and Models on AX's server."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from ..._core.errors import some
from ..._kube.client.cluster import Cluster, concurrently
from ..._kube.client.http import ApiError
from ..._kube.objects import Ref, dig
from ..._readiness.verdict import Verdict
from ..._upstream.ax import Ax
from ..._upstream.channel import RpcError
from ..._upstream.schema import Message, field_of
from ..inputs.ax_documents import ax_record
from ..records import Key, Record
from ..steps.decisions import Decision
from .server import Objection, Server

_EQUAL = "it reads back equal"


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
        rpcs = [verb + kind for kind in kinds for verb in ("Get", "Update", "Delete")]
        self._client.probe([*rpcs, "ListTasks"] if "Gateway" in kinds else rpcs)
        return []

    def put(self, record: Record) -> None:
        # The reply only echoes the request.
        self._client.call(f"Update{record.key.kind}", **{record.key.kind.lower(): record.message})

    def objections(self, records: list[Record], consent: bool) -> dict[Key, Objection]:
        gateways = [record.key for record in records if record.key.kind == "Gateway"]
        users = defaultdict(set)
        for atespace in {key.atespace for key in gateways}:  # A Task looks for its Gateway in its own atespace.
            for task in self._client.tasks(atespace):
                users[atespace, field_of(task, "spec", "gateway", "name")].add(f"{atespace}/{task.metadata.name}")
        return {
            key: Objection(
                f"access was not revoked: these Tasks refer to it, and would get open egress without it: "
                f"{some(sorted(map(str, tasks)))}"
            )
            for key in gateways
            if (tasks := users[key.atespace, key.name])
        }

    def delete(self, record: Record) -> None:
        self._client.find(f"Delete{record.key.kind}", atespace=record.key.atespace, name=record.key.name)

    def judge(self, records: list[Record]) -> dict[Key, Verdict]:
        models = (record for record in records if record.key.kind == "Model")
        references = ((record.key, record.message.spec.secret_key) for record in models)
        needs = {key: (Ref("v1", "Secret", to.name, key.atespace), to.key) for key, to in references if to.name}
        refs = list({ref for ref, _ in needs.values()})
        secrets = dict(zip(refs, concurrently(self._secret_keys, refs), strict=True))
        verdicts = {record.key: Verdict("ready", _EQUAL) for record in records}
        return verdicts | {key: _model_verdict(ref, name, secrets[ref]) for key, (ref, name) in needs.items()}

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
