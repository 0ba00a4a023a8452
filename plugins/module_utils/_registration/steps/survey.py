"""The state of one owner's records on one server: those that are listed, and those that the ledger has."""

from __future__ import annotations

from ..._core.errors import Failure
from ..._core.results import Component
from ..._core.task import Task
from ..._kube.client.cluster import Cluster
from ..._readiness.verdict import Verdict
from ..._upstream.client import ProtoMismatch
from ..ledger import Ledger
from ..records import Key
from ..servers.backend import Backend
from ..servers.server import Server
from .decisions import Claimant, Decision, decide_absent, decide_present
from .report import warn_of_open_gateways


def survey(task: Task, cluster: Cluster, backend: Backend, ledger: Ledger, owner: str) -> list[Component]:
    side = backend.target.side
    keys = list(dict.fromkeys([*backend.wanted, *(key for key in ledger.keys_of(owner) if key.side == side)]))
    try:
        with backend.connect(cluster) as server:
            verdicts = _judge(task, server, backend, ledger, owner, keys)
        task.result.setdefault("protos", {})[side] = backend.describe_proto()
    except Failure as failure:
        verdicts = dict.fromkeys(
            keys, Verdict("skewed" if isinstance(failure, ProtoMismatch) else "unknown", str(failure))
        )
    components: list[Component] = []
    for key in keys:
        entry, reason = ledger.entries.get(key), verdicts[key].reason
        wanted = key in backend.wanted or not backend.target.complete
        if entry and entry.proto != backend.schema.identity:
            reason += "; it was registered under another version of the API"
        evidence = {**key.as_result(), **(vars(entry) if entry else {})}
        reason += "" if wanted else "; it is no longer listed"
        components.append(Component(str(key), str(key), verdicts[key].state, reason, evidence, wanted))
    return components


def _judge(
    task: Task, server: Server, backend: Backend, ledger: Ledger, owner: str, keys: list[Key]
) -> dict[Key, Verdict]:
    claimant, live = Claimant(owner, backend.schema.identity), server.read(keys, expected=ledger.entries)
    warn_of_open_gateways(task, live.values())
    verdicts = {}
    for key in keys:
        entry, wanted = ledger.entries.get(key), backend.wanted.get(key)
        if wanted:
            step = decide_present(claimant, wanted, entry, live.get(key))
        else:
            step = decide_absent(claimant, key, entry, live.get(key), named=True)
        if verdict := _trouble(step):
            verdicts[key] = verdict
    return verdicts | server.judge([record for key, record in live.items() if key not in verdicts])


def _trouble(step: Decision) -> Verdict | None:
    if step.outcome == "conflict":
        return Verdict("failed", step.reason)
    if step.live is None:
        lost = step.recorded and step.recorded.identity
        return Verdict("absent", "the server has lost it" if lost else "it is not registered yet")
    if step.outcome in ("updated", "immutable"):
        return Verdict("skewed", step.reason)
    return None
