"""The `registration_status_info` module."""

from __future__ import annotations

from .._core.inputs import Input
from .._core.results import Component
from .._core.task import Task
from .._kube.run_options import RunOptions
from .inputs.request import read_owner, read_targets
from .ledger import Ledger
from .servers.choice import load_backends, with_records


def status(task: Task) -> None:
    variables = Input(task.params["variables"])
    options, targets = RunOptions.read(variables), read_targets(variables).values()
    owner = read_owner(variables["registration_owner"], required=any(target.documents for target in targets))
    variables.finish()
    backends = load_backends(target for target in targets if target.documents)
    variables.finish()
    components: list[Component] = []
    with options.connect(task) as cluster:
        ledger = Ledger.read(cluster)
        backends += load_backends(target for target in with_records(targets, ledger, owner) if not target.documents)
        for backend in backends:
            from .steps.survey import survey

            components += survey(task, cluster, backend, ledger, owner)
    for each in components:
        task.note(f"registration {each}")
    unready = [str(each) for each in components if not each.in_order]
    headline = f"The records of {owner} are {'not ready:' if unready else 'ready.'}"
    headline = headline if components else "No record is listed or registered."
    task.result.update(
        components=[each.as_result() for each in components], ready=not unready, msg="\n- ".join([headline, *unready])
    )
