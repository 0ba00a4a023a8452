"""The `readiness_info` module."""

from __future__ import annotations

from .._core.inputs import Input
from .._core.task import Task
from .._kube.client.cluster import connect
from .._kube.manifests import find_objects
from .._kube.objects import Ref
from .._kube.waiting import Waiter
from .readiness_options import DEFAULT_TIMEOUT, assign_rules, read_rules


def readiness_info(task: Task) -> None:
    options = Input(task.params, warn=task.warn)
    timeout = options["timeout"].integer(minimum=1)
    rules = read_rules(options["readiness"])
    subjects = find_objects(options["objects"]) if options["objects"].given else ()
    named = [(item, _read_ref(item, options["namespace"].text())) for item in subjects]
    if not named and not options.problems:
        options["objects"].complain("is empty")
    options.finish()
    with connect(task, task.params, options["cluster_uid"].text(), timeout) as cluster:
        refs = []
        for item, ref in named:
            resource = cluster.resource(ref.api_version, ref.kind)
            if resource and resource.namespaced and not ref.namespace:
                item.complain(f"{ref} needs a namespace")
            refs.append(ref if resource is None or resource.namespaced else Ref(ref.api_version, ref.kind, ref.name))
        waiter = Waiter(task, cluster, assign_rules(rules, refs))
        options.finish()
        try:
            if task.params["wait"] and not task.check_mode:
                waiter.wait(refs, timeout or DEFAULT_TIMEOUT)
            else:
                waiter.look(refs)
        finally:
            verdicts = [waiter.result(ref) for ref in refs if ref in waiter.verdicts]
            ready = len(verdicts) == len(refs) and all(verdict["state"] == "ready" for verdict in verdicts)
            task.result.update(objects=verdicts, ready=ready)


def _read_ref(item: Input, namespace: str) -> Ref:
    """A manifest, or an entry of `apply`'s result."""
    where = item["metadata"] if item["metadata"].given else item
    version = item["apiVersion" if "apiVersion" in item else "api_version"].text(required=True)
    return Ref(
        version,
        item["kind"].text(required=True),
        where["name"].text(required=True),
        where["namespace"].text() or namespace,
    )
