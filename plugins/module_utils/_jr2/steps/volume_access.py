"""Reaches a volume that no running container offers, through a short-lived pod."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import partial

from ..._core.errors import Failure
from ..._kube.apply.reconciler import Reconciler
from ..._kube.client.cluster import Cluster
from ..._kube.client.http import ApiError
from ..._kube.client.mutations import DryRuns
from ..._kube.objects import Object, Ref, dig
from ..._kube.rights import Right
from ..._kube.waiting import Waiter
from ..live.belongings import VOLUME_POD_LABEL
from ..upstream import release


def holders(pods: list[Object], claim: str) -> list[Object]:
    """The pods that have the claim, or are waiting for it."""
    return [
        pod
        for pod in pods
        if dig(pod, "status", "phase") not in ("Succeeded", "Failed")
        and any(dig(each, "persistentVolumeClaim", "claimName") == claim for each in pod["spec"].get("volumes", []))
    ]


def rights(namespace: str, *, with_pod: bool) -> Iterator[Right]:
    yield from (
        Right(verb, "coordination.k8s.io", "leases", namespace) for verb in ("get", "create", "update", "delete")
    )
    yield from (Right(verb, "", "pods/exec", namespace) for verb in ("get", "create"))
    if with_pod:
        yield from (Right(verb, "", "pods", namespace) for verb in ("get", "create", "patch", "delete"))


def admission_problem(cluster: Cluster, pod: Object) -> str:
    try:
        DryRuns(cluster).create(pod, quiet=True)
    except ApiError as error:
        # The workloads that are still to be stopped can be using the quota up.
        if "exceeded quota" not in error.detail:
            return f"The cluster refuses the pod that would mount the volume: {error.detail}"
    return ""


@contextlib.contextmanager
def running(reconciler: Reconciler, body: Object, claim: str) -> Iterator[Ref]:
    cluster, writer, ref = reconciler.cluster, reconciler.writer, Ref.of(body)
    # A killed run's command may still be at work in its pod.
    for left in holders(cluster.find("v1", "Pod", ref.namespace, labels=VOLUME_POD_LABEL), claim):
        writer.delete(left, release.ROLLOUT_SECONDS)
    account = Ref("v1", "ServiceAccount", "default", ref.namespace)
    writer.wait_for(str(account), lambda: cluster.get(account))
    container = body["spec"]["containers"][0]["name"]
    try:
        pod = writer.create(body)
    except ApiError as error:
        raise Failure(f"{ref}: {error.detail}") from None
    try:
        waiter = Waiter(reconciler.task, cluster, tick=reconciler.check)
        # The Instance can be down meanwhile, and one pod is cheap to look at.
        seconds = reconciler.timeout or release.ROLLOUT_SECONDS
        waiter.wait([ref], seconds, excused=partial(_has_started, cluster, container), longest_pause=0.15)
        yield ref
    finally:
        try:
            writer.delete(pod)
        except Failure as failure:
            reconciler.task.warn(f"{ref} was not removed. It ends by itself, and site.yml removes it. {failure}")


def _has_started(cluster: Cluster, container: str, pod: Object) -> bool:
    """The kubelet's event comes at once, and the pod's status up to a second later."""
    if dig(pod, "status", "phase") != "Pending" or not dig(pod, "spec", "nodeName"):
        return False
    about = f"involvedObject.uid={pod['metadata']['uid']},involvedObject.fieldPath=spec.containers{{{container}}}"
    return bool(cluster.find_if_allowed("v1", "Event", Ref.of(pod).namespace, fields=f"{about},reason=Started"))
