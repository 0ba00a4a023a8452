"""Waits for a layer's workloads, and checks that their pods run the wanted images."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._core.errors import refuse
from ..._kube.apply.plan import Change
from ..._kube.client.cluster import Cluster
from ..._kube.evidence import pods_of
from ..._kube.objects import Object, Ref, dig, is_terminating
from ..._kube.waiting import Waiter
from ..upstream.release import ROLLOUT_SECONDS

WORKLOAD_KINDS = ("Deployment", "StatefulSet", "DaemonSet")


def workloads(changes: Iterable[Change]) -> dict[Ref, Object]:
    return {change.ref: change.live for change in changes if change.live and change.ref.is_a(*WORKLOAD_KINDS)}


def has_no_node(workload: Object) -> bool:
    """A repo cache with nowhere to run yet is no fault: Sandbox nodes can scale from zero."""
    status = workload.get("status", {})
    observed = status.get("observedGeneration") == workload["metadata"].get("generation")
    return workload["kind"] == "DaemonSet" and observed and not status.get("desiredNumberScheduled")


def is_rolled_out(waiter: Waiter, workload: Object) -> bool:
    ref = Ref.of(workload)
    return has_no_node(workload) or not (
        waiter.look([ref], {ref: workload}) or any(wrong_images(waiter.cluster, workload))
    )


def await_rollout(waiter: Waiter, workload: Object, timeout: int | None) -> None:
    ref = Ref.of(workload)
    # An old pod may take all of its grace period to drain.
    grace = dig(workload, "spec", "template", "spec", "terminationGracePeriodSeconds") or 0
    waiter.wait([ref], timeout or ROLLOUT_SECONDS + grace, excused=has_no_node)
    refuse(f"{ref} has rolled out, but not on the wanted images:", wrong_images(waiter.cluster, workload))


def wrong_images(cluster: Cluster, workload: Object) -> Iterator[str]:
    wanted = _images(workload["spec"]["template"]["spec"])
    for pod in pods_of(cluster, workload):
        if is_terminating(pod) or dig(pod, "status", "phase") in ("Succeeded", "Failed"):
            continue
        for container, image in _images(pod["spec"]).items():
            if wanted.get(container, image) != image:
                yield (
                    f"pod {pod['metadata']['name']}, container {container}, runs {image} in place of "
                    f"{wanted[container]}. Someone edited the pod, or a webhook rewrites images"
                )


def _images(pod_spec: Object) -> dict[str, str]:
    return {each["name"]: each["image"] for each in pod_spec.get("initContainers", []) + pod_spec["containers"]}
