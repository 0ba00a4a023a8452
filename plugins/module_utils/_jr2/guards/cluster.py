"""Whether a cluster can run an Instance: refusals before the first write, and warnings."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ..._core.errors import Unavailable, refuse
from ..._core.task import Task
from ..._kube.checks import POD_SECURITY, classes_if_none_fits, is_open, is_selected, takes, version_below
from ..._kube.client.cluster import Cluster, ScanCutShort, concurrently
from ..._kube.client.http import ApiError, Forbidden
from ..._kube.client.mutations import DryRuns
from ..._kube.comparison import quantity
from ..._kube.objects import Object, Ref, dig, labels_of, skeleton
from ..._readiness.verdict import condition
from ..inputs.settings import Settings
from ..live.observation import CLASSES, Observation
from ..render.blocks import HARDENED
from ..upstream import release

_SANDBOX_LIMITS = {"memory": "2Gi", "cpu": "1"}
_NodeScan = Callable[..., Iterator[Object]]


def check_cluster(
    task: Task, cluster: Cluster, settings: Settings, seen: Observation, skipped: tuple[str, ...], *, writes: bool
) -> None:
    """The refusals guard a run's writes, so a run with none is spared their requests.

    It also looks at only a few nodes, and says nothing of their fit if there are more.
    """
    refusing: dict[str, Callable[[], Iterator[str]]] = {
        "kubernetes_version": partial(_version, cluster),
        "pod_resources": partial(_pod_resources, task, cluster, seen),
    }
    for name in skipped:
        if refusing.pop(name, None):
            task.warn(
                f"The check {name} is skipped, as agentinfra_skip_checks asks. Sandboxes may not run on this cluster."
            )
    if not writes:
        refusing.clear()
    scan = partial(cluster.scan, "v1", "Node", pages=None if writes else 1)
    warning: list[Callable[[], Iterator[str]]] = [
        partial(_storage, cluster, settings, seen),
        partial(_named_objects, cluster, settings, seen),
        partial(_sandbox_nodes, scan, settings),
        partial(_own_nodes, cluster, scan, settings, seen),
    ]
    found = concurrently(lambda check: list(check()), [*refusing.values(), *warning])
    for message in [
        *(text for texts in found[len(refusing) :] for text in texts),
        *_pod_security(settings, seen),
        *(_old_images(settings, seen) if writes or seen.sandbox_pods else ()),
    ]:
        task.warn(message)
    refuse(
        "The cluster cannot run jr2, so nothing was changed:",
        (text for texts in found[: len(refusing)] for text in texts),
    )


def _skip_with(name: str) -> str:
    return f"To go on anyway, add {name} to agentinfra_skip_checks"


def _version(cluster: Cluster) -> Iterator[str]:
    if version := version_below(cluster, release.KUBERNETES_FLOOR):
        floor = ".".join(map(str, release.KUBERNETES_FLOOR))
        advice = _skip_with("kubernetes_version")
        yield f"Kubernetes is {version}, and Sandboxes need {floor} for image volumes. {advice}"


def _pod_resources(task: Task, cluster: Cluster, seen: Observation) -> Iterator[str]:
    size = {"cpu": "10m", "memory": "16Mi"}
    resources = {"requests": size, "limits": size}
    pause = {
        "name": "pause",
        "image": "registry.k8s.io/pause:3.10",
        "securityContext": {**HARDENED, "runAsUser": 65532},
        # A LimitRange's defaults would exceed the pod's own.
        "resources": resources,
    }
    namespace = seen.instance.namespace if seen.namespace else "default"
    try:
        stored = _as_stored(cluster, namespace, {"resources": resources, "containers": [pause]})
    except (ApiError, Unavailable) as error:
        task.warn(f"Could not check that the cluster keeps pod-level resources, which Sandboxes need: {error}")
        return
    if not stored.get("resources"):
        yield (
            "The API server drops a pod's spec.resources, which caps each Sandbox. Turn on the feature gate "
            f"PodLevelResources. {_skip_with('pod_resources')}"
        )


def _as_stored(cluster: Cluster, namespace: str, pod_spec: Object) -> Object:
    """A LimitRange or a quota can refuse any one size of pod. A template loses the same fields, and meets neither."""
    name, labels = "jr2-pod-resources-probe", {"app": "jr2-pod-resources-probe"}
    try:
        answer = DryRuns(cluster).create({**skeleton(Ref("v1", "Pod", name, namespace)), "spec": pod_spec})
    except Forbidden:
        spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod_spec}}
        deployment = {**skeleton(Ref("apps/v1", "Deployment", name, namespace)), "spec": spec}
        answer = DryRuns(cluster).create(deployment, quiet=True)["spec"]["template"]
    return dict(answer["spec"])


def _storage(cluster: Cluster, settings: Settings, seen: Observation) -> Iterator[str]:
    claims = [release.STATE_CLAIM, *([release.HARNESS_CLAIM] if settings.needs.instance_harness else [])]
    if all(dig(seen.named("PersistentVolumeClaim", name), "status", "phase") == "Bound" for name in claims):
        return
    if classes_if_none_fits(cluster, settings.storage_class) is None:
        return
    if not settings.storage_class:
        yield "The cluster has no default storage class, so the claims may never bind. Set jr2_storage_class."
    else:
        yield f"The storage class {settings.storage_class}, named by jr2_storage_class, does not exist."


def _named_objects(cluster: Cluster, settings: Settings, seen: Observation) -> Iterator[str]:
    for tier, name in settings.named_classes.items():
        ref = replace(CLASSES[tier], name=name)
        with contextlib.suppress(Forbidden):
            seen.read_also(cluster, [ref])
        if ref in seen.objects and seen.objects[ref] is None:
            yield f"The PriorityClass {name} (jr2_priority_classes.{tier}) does not exist, so pods will be refused."
    for name in settings.pull_secrets:
        if seen.named("Secret", name) is None:
            yield f"The Secret {seen.instance.namespace}/{name}, named by jr2_image_pull_secrets, does not exist."


def _pod_security(settings: Settings, seen: Observation) -> Iterator[str]:
    level = {**labels_of(seen.namespace), **settings.namespace_labels}.get(POD_SECURITY)
    refused = ["the Orchestrator, which runs as root"] if level == "restricted" else []
    if settings.sandboxed and level in ("baseline", "restricted"):
        refused.append("the repo cache, which mounts a folder of the node")
    if refused:
        needed = "privileged" if settings.sandboxed else "baseline"
        yield (
            f"Pod Security is {level} in {seen.instance.namespace}, and will refuse {' and '.join(refused)}. "
            f"Set {POD_SECURITY}: {needed} in jr2_namespace_labels."
        )


def _sandbox_nodes(scan: _NodeScan, settings: Settings) -> Iterator[str]:
    if not settings.sandboxed:
        return
    selector = ",".join(f"{key}={value}" for key, value in settings.sandbox_placement.get("nodeSelector", {}).items())
    tolerations = settings.sandbox_placement.get("tolerations", [])
    limits, is_any_open = {**_SANDBOX_LIMITS, **settings.sandbox_resources}, False
    with contextlib.suppress(Forbidden, ScanCutShort):
        for node in scan(labels=selector):
            if condition(node, "Ready") and is_open(node, tolerations):
                if _has_room(node, limits):
                    return
                is_any_open = True
        if is_any_open:
            yield f"No node can take a Sandbox: none is large enough for {limits['memory']} and {limits['cpu']} CPU."
        else:
            yield "No node can take a Sandbox: none is ready and fits jr2_sandbox's nodeSelector and tolerations."


def _own_nodes(cluster: Cluster, scan: _NodeScan, settings: Settings, seen: Observation) -> Iterator[str]:
    """Only warnings, since a pool can grow from zero."""
    placement = settings.own_placement
    workloads = {release.ORCHESTRATOR: release.STATE_CLAIM}
    workloads |= {release.HARNESS: release.HARNESS_CLAIM} if settings.needs.instance_harness else {}
    workloads |= {release.EFFECTOR: ""} if settings.needs.effects else {}
    if not (placement or workloads.keys() & settings.resources.keys()):
        return
    nodes = (node for node in scan() if condition(node, "Ready") and takes(node, placement))
    first, *of_each = itertools.tee(nodes, 1 + len(workloads))
    with contextlib.suppress(Forbidden, ScanCutShort):
        if not any(first):
            yield "No node can take the Orchestrator: none is ready and fits jr2_placement."
            return
        for (name, claim), fitting in zip(workloads.items(), of_each, strict=True):
            required = _volume_affinity(cluster, seen.named("PersistentVolumeClaim", claim)) if placement else None
            near, again = itertools.tee(node for node in fitting if is_selected(node, required))
            requests = {key: size for key, size in (dig(settings.resources, name, "requests") or {}).items() if size}
            if not any(near):
                yield (
                    f"No node that fits jr2_placement can reach the volume of {claim}, so {name} would not start there."
                )
            elif not any(_has_room(node, requests) for node in again):
                yield f"No node that can take {name} is large enough for its requests in jr2_resources."


def _volume_affinity(cluster: Cluster, claim: Object | None) -> Object | None:
    name = dig(claim, "spec", "volumeName")
    volumes = cluster.find_if_allowed("v1", "PersistentVolume", fields=f"metadata.name={name}") if name else None
    required: Object | None = dig(volumes[0], "spec", "nodeAffinity", "required") if volumes else None
    return required


def _has_room(node: Object, limits: Object) -> bool:
    sizes = ((quantity(dig(node, "status", "allocatable", key)), quantity(value)) for key, value in limits.items())
    return all(has is None or needs is None or has >= needs for has, needs in sizes)


def _old_images(settings: Settings, seen: Observation) -> Iterator[str]:
    current = {None, settings.images.harness, *(image["ref"] for image in settings.sandbox_images.values())}
    old = [
        f"{each['metadata']['name']} ({dig(each, 'spec', 'image')})"
        for each in seen.sandboxes
        if dig(each, "spec", "image") not in current
    ]
    if old:
        yield f"These Sandboxes run an image that is not current, and keep it until their runs end: {', '.join(old)}."
