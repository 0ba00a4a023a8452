"""The `registration_teardown` module."""

from __future__ import annotations

from dataclasses import replace

from .._core.inputs import Input
from .._core.results import Kept
from .._core.task import Task
from .._kube.run_options import RunOptions
from .inputs.request import RecordsRequest, read_owner, read_targets
from .ledger import Ledger
from .records import Key
from .servers.choice import load_backends, with_records


def teardown(task: Task) -> None:
    variables = Input(task.params["variables"])
    options, targets = RunOptions.read(variables), read_targets(variables).values()
    owner = read_owner(variables["registration_owner"])
    variables.finish()
    task.result.update(records=[], msg=f"{owner} has no records")
    unrevoked = []
    with options.connect(task) as cluster:
        ledger = Ledger.read(cluster)
        emptied = (replace(target, documents=[], complete=True) for target in with_records(targets, ledger, owner))
        if backends := load_backends(emptied):
            from .steps.registrar import Registrar

            request = RecordsRequest(owner, wait=False, timeout=options.timeout)
            review = options.review(task, cluster, f"the teardown of the records of {owner}")
            steps = Registrar(task, cluster, request, backends).run(ledger, review, tearing_down=True)
            unrevoked = [
                Kept(f"the key of {s.key}", s.caveat, s.key.as_result()).as_result() for s in steps if s.caveat
            ]
    task.result["kept"] = [
        Kept(str(Key(entry["kind"], entry["atespace"], entry["name"])), entry["reason"], entry).as_result()
        for entry in task.result["records"]
        if entry["outcome"] == "kept"
    ] + unrevoked
