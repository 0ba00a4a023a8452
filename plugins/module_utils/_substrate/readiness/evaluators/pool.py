"""A WorkerPool. Its own status counts old and drained pods as ready, so its pods and workers are judged too."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from ...._kube.objects import Object, dig, is_terminating
from ...._readiness.verdict import Verdict
from ...._upstream.substrate_records import Worker
from ...live.nodes import name_of
from ...live.workloads import has_ended, images, node_of
from ...names import VERSION_LABEL
from .common import Symptom, worst
from .pool_deployment import ControllerView, is_same_image, unapplied, unapplied_verdict


@dataclass(frozen=True)
class PoolView:
    live: Object | None
    deployment: Object | None
    # The verdict for that.
    rollout: Verdict
    pods: list[Object]
    node_versions: Mapping[str, str]
    # None if the API could not be asked.
    workers: list[Worker] | None
    # Called only for a pool that has not reached its Deployment.
    controller: Callable[[], ControllerView]


def pool_verdict(view: PoolView, version: str, image: str) -> Verdict:
    if not view.live:
        return Verdict("absent", "it does not exist")
    spec = view.live["spec"]
    wanted, ready = spec["replicas"], dig(view.live, "status", "readyReplicas") or 0
    evidence: Object = {"replicas": wanted, "readyReplicas": ready}
    fields = unapplied(view.live, view.deployment)
    # Until it is applied, the pods are those of an earlier pool, and say nothing of this one.
    troubles = [*_spec_troubles(spec, version, image), *(() if fields else _pod_troubles(view, version, image))]
    if fields:
        troubles.append(unapplied_verdict(view.live, fields, view.controller()))
        evidence["unapplied"] = list(fields)
    elif view.rollout.state != "ready":
        troubles.append(view.rollout)
    elif ready != wanted:
        troubles.append(Verdict("pending", f"{ready} of {wanted} workers are ready"))
        evidence["statusIsStale"] = True
    for key in ("unregistered", "nodesWithoutCapacity"):
        if names := {trouble.evidence[key] for trouble in troubles if key in trouble.evidence}:
            evidence[key] = sorted(names)
    if verdict := worst(troubles):
        return type(verdict)(verdict.state, verdict.reason, evidence)
    return Verdict("ready", f"{ready} of {wanted} workers are ready and registered, at version {version}", evidence)


def _spec_troubles(spec: Object, version: str, image: str) -> Iterator[Verdict]:
    pinned = dig(spec, "template", "nodeSelector", VERSION_LABEL)
    if pinned != version:
        yield Verdict("skewed", f"its node selector asks for {pinned or 'any version'}, and not {version}")
    if (given := spec.get("workerImage", image)) != image:
        yield Verdict("skewed", f"its worker image is {given}, and not this version's, {image}")


def _pod_troubles(view: PoolView, version: str, image: str) -> Iterator[Verdict]:
    by_pod = {worker.pod_uid: worker for worker in view.workers or []}
    for pod in view.pods:
        name, node, worker = name_of(pod), node_of(pod), by_pod.get(pod["metadata"]["uid"])
        if not node or has_ended(pod):
            continue
        if is_terminating(pod):
            # Its replacement is coming, and its actors have a while to be suspended.
            if worker and worker.actors:
                yield Symptom("draining", f"worker {worker.name} (pod {name} on node {node}) is shutting down")
        elif worker and worker.state == "DRAINING":
            yield Verdict("draining", f"worker {worker.name} (pod {name} on node {node}) is draining")
        elif not any(is_same_image(image, each) for each in images(pod).values()):
            running = ", ".join(images(pod).values())
            rolling = view.rollout.state == "pending"
            yield Verdict("pending" if rolling else "skewed", f"pod {name} runs {running}, and not {image}")
        elif view.node_versions.get(node, version) != version:
            found = view.node_versions[node] or "no version"
            yield Verdict("skewed", f"pod {name} is on node {node}, which has {found}, and not {version}")
        elif view.workers is None:
            yield Verdict("unknown", "the API cannot be asked whether a worker is draining")
        elif not worker and view.rollout.state == "ready":
            yield Verdict("pending", f"pod {name} has not registered as a worker", {"unregistered": name})
        elif worker and not worker.has_reported:
            reason = f"worker {worker.name} (pod {name} on node {node}) has reported no capacity, and gets no actor"
            yield Verdict("pending", reason, {"nodesWithoutCapacity": node})
