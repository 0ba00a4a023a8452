"""The `platforms_info` module: which Instances, installs and owners a cluster has. It judges none of them."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator
from functools import partial

from .._core.errors import Failure, Unavailable, refuse
from .._core.inputs import Input
from .._core.task import Task
from .._jr2.live.observation import TORN_DOWN, inventory_ref, owner_name
from .._jr2.upstream import release
from .._kube.apply.inventory import Inventory
from .._kube.apply.last_change import LastChange
from .._kube.client.cluster import Cluster, concurrently
from .._kube.objects import Object, Ref, is_terminating, labels_of
from .._kube.run_options import RunOptions
from .._registration.ledger import Ledger
from .._substrate.names import NAMESPACE, VERSION_LABEL
from .._substrate.stored.record import Record

_HOW_TO_JUDGE = "To judge one, set jr2_instance_path, jr2_name, substrate_install or registration_owner."


def list_platforms(task: Task) -> None:
    variables = Input(task.params["variables"])
    options = RunOptions.read(variables)
    # A monitor that has lost its name must not pass for ever.
    if variables["agentinfra_min_days"].given:
        raise Failure(f"agentinfra_min_days is set, but nothing is named whose certificates to judge. {_HOW_TO_JUDGE}")
    variables.finish()
    problems: list[str] = []
    task.result.update(instances=[], substrate=None, owners=[])
    with options.connect(task) as cluster:
        cluster.require_api_server()  # A wrong address or login fails once, and as itself.
        namespaces = []
        with _noting(problems, "jr2 Instances are found by listing all namespaces"):
            namespaces = cluster.find("v1", "Namespace", labels=release.INSTANCE_LABEL, brief=True)
        for entry, line in concurrently(partial(_instance, cluster, problems), namespaces):
            task.result["instances"].append(entry)
            task.note(f"jr2 {entry['name']}, in the namespace {entry['namespace']}: {line}")
        with _noting(problems, "Substrate"):
            if found := _substrate(cluster):
                task.result["substrate"] = found[0]
                task.note(f"substrate: {found[1]}")
        with _noting(problems, "Registration's owners"):
            for owner, count in sorted(Counter(each.owner for each in Ledger.read(cluster).entries.values()).items()):
                task.result["owners"].append({"name": owner, "records": count})
                task.note(f"registration {owner}: {count} records")
    refuse(f"The list is not complete. {_HOW_TO_JUDGE} These could not be read:", sorted(problems))
    is_empty = not any(task.result[key] for key in ("instances", "substrate", "owners"))
    task.result["msg"] = (
        f"{task.result['server']} has no jr2 Instance, no Substrate and no registered record."
        if is_empty
        else f"This only lists what {task.result['server']} has. {_HOW_TO_JUDGE}"
    )
    task.note(task.result["msg"])


@contextlib.contextmanager
def _noting(problems: list[str], subject: str) -> Iterator[None]:
    """One record that is forbidden or damaged must not hide the others."""
    try:
        yield
    except Unavailable:
        raise
    except Failure as failure:
        problems.append(f"{subject}: {failure}")


def _instance(cluster: Cluster, problems: list[str], namespace: Object) -> tuple[Object, str]:
    where, name = namespace["metadata"]["name"], labels_of(namespace)[release.INSTANCE_LABEL]
    state, version, change = "unknown", "", LastChange()
    with _noting(problems, f"The jr2 Instance {name}"):
        inventory = Inventory.read(cluster, inventory_ref(where), owner_name(name))
        orchestrator = cluster.get(Ref("apps/v1", "Deployment", release.ORCHESTRATOR, where))
        version = labels_of(orchestrator).get(release.VERSION_LABEL, "")
        change = LastChange.read(inventory.live, [orchestrator])
        if is_terminating(namespace):
            state = "being deleted"
        elif orchestrator:
            state = "installed"
        else:
            state = "torn down" if TORN_DOWN in inventory.notes else "no Orchestrator"
    return _described(state, version, change, name=name, namespace=where)


def _substrate(cluster: Cluster) -> tuple[Object, str] | None:
    record = Record.read(cluster)
    if record.installed:
        state = "torn down" if record.torn_down else "moving" if record.move else "installed"
        return _described(state, record.installed, LastChange.read(record.inventory.live))
    daemons = cluster.find("apps/v1", "DaemonSet", NAMESPACE, labels=VERSION_LABEL, brief=True)
    versions = sorted({labels_of(daemon)[VERSION_LABEL] for daemon in daemons})
    return _described("installed by another tool", ", ".join(versions), LastChange()) if versions else None


def _described(state: str, version: str, change: LastChange, **names: str) -> tuple[Object, str]:
    entry = {**names, "state": state, "version": version or None, "last_change": change.as_result()}
    facts = [state, f"version {version}" if version else "", f"last change {change}" if change.time else ""]
    return entry, ", ".join(filter(None, facts))
