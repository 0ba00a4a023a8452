"""The modules behind the `registration` role. gRPC is imported only once a server has to be asked."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from .._core.inputs import Input
from .._core.task import Task
from .._kube.run_options import RunOptions
from .inputs.request import LISTS, RecordsRequest, Target, read_owner, read_targets
from .ledger import Ledger
from .records import Side

if TYPE_CHECKING:
    from .servers.backend import Backend


def converge(task: Task) -> None:
    variables = Input(task.params["variables"])
    options, targets = RunOptions.read(variables), read_targets(variables).values()
    owner = read_owner(variables["registration_owner"], required=any(target.documents for target in targets))
    installs = variables["substrate_install"].flag()
    atespaces = tuple(item.text() for item in variables["substrate_atespaces"].words()) if installs else ()
    variables.finish()
    backends = _backends(target for target in targets if target.documents)
    variables.finish()
    task.result.update(records=[], msg="no records")
    if task.params["step"] == "check":
        task.result["msg"] = f"{sum(len(backend.wanted) for backend in backends)} documents are valid"
    if task.params["step"] == "check" or not owner:
        return
    request = RecordsRequest(owner, options.adopt, options.wait, options.timeout, (), False, installs, atespaces)
    with options.connect(task) as cluster:
        ledger = Ledger.read(cluster)
        unlisted = [target for target in _recorded(targets, ledger, owner) if not target.documents]
        for target in unlisted:
            if not target.complete:
                task.note(f"{LISTS[target.side]} is unset, so its records are left alone. Set it to [] to remove them.")
        if backends := backends + _backends(target for target in unlisted if target.complete):
            from .steps.registrar import Registrar

            Registrar(task, cluster, request, backends).run(ledger)


def status(task: Task) -> None:
    variables = Input(task.params["variables"])
    options, targets = RunOptions.read(variables), read_targets(variables).values()
    owner = read_owner(variables["registration_owner"], required=any(target.documents for target in targets))
    variables.finish()
    backends = _backends(target for target in targets if target.documents)
    variables.finish()
    components: list[dict[str, object]] = []
    with options.connect(task) as cluster:
        ledger = Ledger.read(cluster)
        backends += _backends(target for target in _recorded(targets, ledger, owner) if not target.documents)
        for backend in backends:
            from .steps.survey import survey

            components += survey(task, cluster, backend, ledger, owner)
    lines = [f"{each['name']}: {each['state']}: {each['reason']}" for each in components]
    for line in lines:
        task.note(f"registration {line}")
    unready = [
        line for line, each in zip(lines, components, strict=True) if each["wanted"] and each["state"] != "ready"
    ]
    headline = f"The records of {owner} are {'not ready:' if unready else 'ready.'}"
    headline = headline if components else "No record is listed or registered."
    task.result.update(components=components, ready=not unready, msg="\n- ".join([headline, *unready]))


def teardown(task: Task) -> None:
    variables = Input(task.params["variables"])
    options, targets = RunOptions.read(variables), read_targets(variables).values()
    owner = read_owner(variables["registration_owner"])
    variables.finish()
    task.result.update(records=[], msg=f"{owner} has no records")
    with options.connect(task) as cluster:
        ledger = Ledger.read(cluster)
        emptied = (replace(target, documents=[], complete=True) for target in _recorded(targets, ledger, owner))
        if backends := _backends(emptied):
            from .steps.registrar import Registrar

            request = RecordsRequest(owner, wait=False, timeout=options.timeout)
            Registrar(task, cluster, request, backends).run(ledger, tearing_down=True)
    task.result["kept"] = [entry for entry in task.result["records"] if entry["outcome"] == "kept"]


def _recorded(targets: Iterable[Target], ledger: Ledger, owner: str) -> list[Target]:
    sides: set[Side] = {key.side for key in ledger.keys_of(owner)}
    return [target for target in targets if target.side in sides]


def _backends(targets: Iterable[Target]) -> list[Backend]:
    if not (needed := list(targets)):
        return []
    from .servers.backend import Backend

    return [Backend(target) for target in needed]
