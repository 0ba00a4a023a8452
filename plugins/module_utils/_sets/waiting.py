"""What `apply` waits for, between its writes and its prune."""

from __future__ import annotations

from .._kube.apply.plan import Change
from .._kube.apply.reconciler import Reconciler
from .._kube.objects import Ref
from .._kube.waiting import Waiter
from .._readiness.evaluate import Rule
from .readiness_options import DEFAULT_TIMEOUT


def wait_for_set(reconciler: Reconciler, changes: list[Change], rules: dict[Ref, Rule]) -> None:
    task, cluster = reconciler.task, reconciler.cluster
    if not task.params["wait"]:
        return
    since = cluster.client.now() if task.result["changed"] else 0
    waiter = Waiter(task, cluster, rules, since, reconciler.unblock, reconciler.check)
    try:
        unready = waiter.look([c.ref for c in changes], {change.ref: change.live for change in changes})
        unknown = [ref for ref in unready if waiter.verdicts[ref].state == "unknown" and ref not in rules]
        if unknown:
            kinds = ", ".join(sorted({ref.kind for ref in unknown}))
            task.warn(f"Not waited for, since no evaluator or readiness rule covers them: {kinds}.")
        idle = [ref for ref in unready if waiter.verdicts[ref].evidence.get("awaitsConsumer")]
        waiter.wait([ref for ref in unready if ref not in unknown + idle], reconciler.timeout or DEFAULT_TIMEOUT)
        waiter.look(idle)
    finally:
        task.result["readiness"] = [waiter.result(c.ref) for c in changes if c.ref in waiter.verdicts]
