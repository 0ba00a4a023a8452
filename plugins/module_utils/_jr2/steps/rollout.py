"""Waits for a layer's workloads, and checks that their pods run the wanted images."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from ..._core.errors import refuse
from ..._kube.apply.managers import entries_of
from ..._kube.apply.plan import Change
from ..._kube.client.cluster import Cluster
from ..._kube.evidence import pods_of
from ..._kube.objects import Object, Ref, dig, is_terminating
from ..._kube.run_options import RunOptions
from ..._kube.waiting import Waiter
from ..._readiness.workloads import matches_no_node
from ..upstream.release import REMOVAL_SECONDS, ROLLOUT_SECONDS, WORKLOAD_KINDS
from .instance_plan import InstancePlan
from .layer_run import LayerRun, Work


def removal_seconds(options: RunOptions) -> int | None:
    return REMOVAL_SECONDS if options.wait else None


def work(run: LayerRun, plan: InstancePlan, layer: str) -> Work:
    if run.task.check_mode or not run.request.options.wait or plan.outdated(layer):
        return Work.NONE
    waiter = Waiter(run.task, run.cluster)
    rolled_out = all(_is_rolled_out(waiter, live) for _, live in _workloads(plan.changes_of(layer)))
    return Work.NONE if rolled_out else Work.WATCH


def await_workloads(run: LayerRun, plan: InstancePlan, layer: str) -> None:
    await_changes(run, plan.changes_of(layer), layer)


def await_changes(run: LayerRun, changes: Iterable[Change], layer: str) -> None:
    if run.task.check_mode or not run.request.options.wait:
        return
    since = run.cluster.client.now() if run.handover.changed or run.task.result["changed"] else 0
    unblock = partial(run.reconciler.unblock, layer=layer)
    waiter = Waiter(run.task, run.cluster, since=since, unblock=unblock, tick=run.reconciler.check)
    for change, live in _workloads(changes):
        _await_rollout(waiter, live, run.request.options.timeout, shared=bool(change.wanted and change.wanted.shared))
    run.task.result["readiness"] = waiter.results()


def _workloads(changes: Iterable[Change]) -> list[tuple[Change, Object]]:
    return [(change, change.live) for change in changes if change.live and change.ref.is_a(*WORKLOAD_KINDS)]


def _is_rolled_out(waiter: Waiter, workload: Object) -> bool:
    ref = Ref.of(workload)
    # A repo cache with nowhere to run yet is no fault: Sandbox nodes can scale from zero.
    return matches_no_node(workload) or not (
        waiter.look([ref], {ref: workload}) or any(wrong_images(waiter.cluster, workload))
    )


def _await_rollout(waiter: Waiter, workload: Object, timeout: int | None, *, shared: bool) -> None:
    """Another Instance may change a `shared` one meanwhile, and this run then follows it."""
    ref = Ref.of(workload)
    # An old pod may take all of its grace period to drain.
    grace = dig(workload, "spec", "template", "spec", "terminationGracePeriodSeconds") or 0
    waiter.wait([ref], timeout or ROLLOUT_SECONDS + grace, excused=matches_no_node)
    wrong = list(wrong_images(waiter.cluster, workload))
    now = waiter.cluster.get(ref) if wrong and shared else None
    if now and now["spec"]["template"] != workload["spec"]["template"]:
        _await_rollout(waiter, now, timeout, shared=True)
    else:
        refuse(f"{ref} has rolled out, but not on the wanted images:", wrong)


def wrong_images(cluster: Cluster, workload: Object) -> Iterator[str]:
    wanted = _images(workload["spec"]["template"]["spec"])
    for pod in pods_of(cluster, workload):
        if is_terminating(pod) or dig(pod, "status", "phase") in ("Succeeded", "Failed"):
            continue
        for container, image in _images(pod["spec"]).items():
            if wanted.get(container, image) != image and not _is_as_created(pod, container):
                yield (
                    f"pod {pod['metadata']['name']}, container {container}, runs {image} in place of "
                    f"{wanted[container]}. Someone edited the pod"
                )


def _is_as_created(pod: Object, container: str) -> bool:
    """Then it was admission that chose the image. An edit takes the field from the manager that made the pod."""
    fields = (entry.get("fieldsV1") or {} for entry in entries_of(pod))
    made = next((each for each in fields if dig(each, "f:metadata", "f:generateName") is not None), {})
    key = f'k:{{"name":"{container}"}}'
    return any(dig(made, "f:spec", part, key, "f:image") is not None for part in ("f:containers", "f:initContainers"))


def _images(pod_spec: Object) -> dict[str, str]:
    return {each["name"]: each["image"] for each in pod_spec.get("initContainers", []) + pod_spec["containers"]}
