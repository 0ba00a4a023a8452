"""What `apply` waits for, between its writes and its prune."""

from __future__ import annotations

from .._core.errors import some
from .._kube.apply.plan import Change
from .._kube.apply.reconciler import Reconciler
from .._kube.objects import Object, Ref
from .._kube.waiting import Waiter
from .._readiness.evaluate import Rule, is_awaited
from .readiness_options import DEFAULT_TIMEOUT


def wait_for_set(reconciler: Reconciler, changes: list[Change], rules: dict[Ref, Rule]) -> None:
    task, cluster = reconciler.task, reconciler.cluster
    if not task.params["wait"]:
        return
    since = cluster.client.now() if task.result["changed"] else 0
    live = {change.ref: change.live for change in changes if change.live}
    # A Job that has removed itself is not judged, but it still explains a Service with no endpoint.
    peers = [body for change in changes if (body := change.live or change.after)]
    waiter = Waiter(task, cluster, rules, since, reconciler.unblock, reconciler.check, peers)

    def is_idle(body: Object) -> bool:
        return waiter.verdicts[Ref.of(body)].idle

    try:
        unready = waiter.look(live, live)
        awaited = (ref for ref in unready if ref in rules or is_awaited(ref.group, ref.kind))
        due = [ref for ref in awaited if not waiter.verdicts[ref].idle]
        waiter.wait(due, reconciler.timeout or DEFAULT_TIMEOUT, excused=is_idle)
        passed_over = [ref for ref in unready if waiter.verdicts[ref].state != "ready"]
        # They may have become ready meanwhile.
        _tell_of(waiter.look(passed_over) if due or since else passed_over, waiter)
    finally:
        task.result["readiness"] = [waiter.result(c.ref) for c in changes if c.ref in waiter.verdicts]


def _tell_of(passed_over: list[Ref], waiter: Waiter) -> None:
    def explained(refs: list[Ref]) -> str:
        return some((f"{ref} ({waiter.reason(ref)})" for ref in refs), most=5)

    idle = [ref for ref in passed_over if waiter.verdicts[ref].idle]
    unknown = [ref for ref in passed_over if waiter.verdicts[ref].state == "unknown" and ref not in idle]
    if idle:
        waiter.task.note(f"Nothing to wait for: {explained(idle)}.")
    if unknown:
        kinds = ", ".join(sorted({ref.kind for ref in unknown}))
        waiter.task.warn(
            f"Not waited for, since nothing tells when these kinds are ready: {kinds}. "
            "To wait for one, give it a rule in the option readiness."
        )
    if unready := [ref for ref in passed_over if ref not in {*idle, *unknown}]:
        waiter.task.warn(f"Not ready, and not waited for: {explained(unready)}.")
