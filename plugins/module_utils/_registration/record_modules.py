"""The modules for one kind, such as `ax_model` and `ax_model_info`. They never remove what they were not asked to."""

from __future__ import annotations

from .._core.inputs import Input
from .._core.task import Task
from .._kube.client.cluster import connect
from .._upstream.source import AX, SUBSTRATE, read_pin
from .canonical import shown
from .inputs.documents import read_documents
from .inputs.request import RecordsRequest, Target, read_endpoint, read_owner
from .ledger import Ledger
from .records import TEMPLATE, Key, side_of
from .servers.backend import Backend
from .steps.decisions import confirmed
from .steps.registrar import Registrar
from .steps.report import warn_of_open_gateways
from .steps.waiting import describe


def manage(kind: str, task: Task) -> None:
    options, present = Input(task.params, warn=task.warn), task.params["state"] == "present"
    owner, timeout = read_owner(options["owner"]), options["timeout"].integer(minimum=1)
    definition, name = options["definition"], options["name"]
    documents = list(read_documents(definition)) if definition.given else []
    if definition.given and (name.given or options["atespace"].given):
        definition.complain("names the record, so leave out name and atespace")
    elif not documents and not options.problems and (present or not name.given):
        definition.complain("is required" if present else "is required, unless name is given")
    named = [_named(kind, options)] if name.given and not present else []
    target = _target(kind, options, documents)
    options.finish()
    backend = Backend(target)
    options.finish()
    if not present:
        named, backend.wanted = [*named, *backend.wanted], {}
    consent = bool(task.params.get("delete_golden_snapshot"))
    request = RecordsRequest(owner, task.params["adopt"], task.params["wait"], timeout, tuple(named), consent)
    with connect(task, task.params, options["cluster_uid"].text(), timeout) as cluster:
        Registrar(task, cluster, request, [backend]).run(Ledger.read(cluster))
    if present and len(backend.wanted) == 1:
        task.result["digest"] = task.result["records"][0]["digest"]


def look_up(kind: str, task: Task) -> None:
    options = Input(task.params)
    timeout, target = options["timeout"].integer(minimum=1), _target(kind, options, [])
    key = _named(kind, options) if options["name"].given else None
    options.finish()
    backend = Backend(target)
    with (
        connect(task, task.params, options["cluster_uid"].text(), timeout) as cluster,
        backend.connect(cluster) as server,
    ):
        entries = Ledger.read(cluster).entries
        records = list(server.read([key]).values()) if key else server.find(kind, options["atespace"].text())
        verdicts = server.judge(records)
    warn_of_open_gateways(task, records)
    task.result.update(records=[], protos={target.side: backend.describe_proto()})
    for record in sorted(records, key=lambda record: record.key):
        entry = entries.get(record.key)
        task.result["records"].append(
            {
                **describe(record.key, verdicts[record.key]),
                "digest": record.digest,
                "identity": record.identity,
                "owner": entry and entry.owner,
                "proto": entry and entry.proto,
                "as_recorded": bool(entry and confirmed(entry, record)),
                "definition": shown(record.message),
            }
        )


def _named(kind: str, options: Input) -> Key:
    return Key(kind, options["atespace"].text(required=kind == TEMPLATE) or "default", options["name"].text())


def _target(kind: str, options: Input, documents: list[Input]) -> Target:
    pin = read_pin(options, SUBSTRATE if kind == TEMPLATE else AX, prefix="")
    return Target(side_of(kind), pin, read_endpoint(options["endpoint"]), documents, kind=kind)
