"""The `registration_converge` module. gRPC is imported only once a server has to be asked."""

from __future__ import annotations

from .._core.inputs import Input
from .._core.task import Task
from .._kube.run_options import RunOptions
from .inputs.request import LISTS, RecordsRequest, read_owner, read_targets
from .ledger import Ledger
from .servers.choice import load_backends, with_records


def converge(task: Task) -> None:
    variables = Input(task.params["variables"], warn=task.warn)
    options, targets = RunOptions.read(variables), read_targets(variables).values()
    owner = read_owner(variables["registration_owner"], required=any(target.documents for target in targets))
    installs = variables["substrate_install"].flag()
    atespaces = tuple(item.text() for item in variables["substrate_atespaces"].words()) if installs else ()
    variables.finish()
    backends = load_backends(target for target in targets if target.documents)
    variables.finish()
    task.result.update(records=[], msg="no records")
    if task.params["step"] == "check":
        task.result["msg"] = f"{sum(len(backend.wanted) for backend in backends)} documents are valid"
    if task.params["step"] == "check" or not owner:
        return
    request = RecordsRequest(owner, options.adopt, options.wait, options.timeout, (), False, installs, atespaces)
    with options.connect(task) as cluster:
        ledger = Ledger.read(cluster)
        unlisted = [target for target in with_records(targets, ledger, owner) if not target.documents]
        for target in unlisted:
            if not target.complete:
                task.note(f"{LISTS[target.side]} is unset, so its records are left alone. Set it to [] to remove them.")
        if backends := backends + load_backends(target for target in unlisted if target.complete):
            from .steps.registrar import Registrar

            Registrar(task, cluster, request, backends).run(
                ledger, options.review(task, cluster, f"the records of {owner}")
            )
