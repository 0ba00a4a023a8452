"""Empties workers before a deed that would end them, and replaces those that are left drained."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Collection, Iterator, Mapping
from functools import partial

from ..._core.errors import Failure, reworded, some
from ..._kube.apply.plan import Change
from ..._kube.client.cluster import concurrently
from ..._kube.client.http import Conflict
from ..._kube.evidence import judge
from ..._kube.objects import Ref, dig, is_terminating
from ..._upstream.substrate_records import Worker
from ..guards.busy_pools import awake_on, refuse_if_occupied, running_pods
from .run import Run

_CONTROLLER_SECONDS = 10


def deployment_of(pool: Ref) -> Ref:
    return Ref("apps/v1", "Deployment", pool.name, pool.namespace)


def drain(run: Run, workers: Collection[Worker]) -> None:
    if names := [worker.name for worker in workers if worker.state != "DRAINING"]:
        run.writer.check()
        with run.substrate() as substrate:
            concurrently(substrate.drain_worker, names)


@contextlib.contextmanager
def emptied(run: Run, pools: Collection[Ref], deed: str) -> Iterator[list[Worker]]:
    """Drains the pools' workers, so that no actor can arrive between the check and the deed."""
    workers = refuse_if_occupied(run, pools, deed)
    try:
        drain(run, workers)
        refuse_if_occupied(run, pools, deed)
        yield workers
    except Failure:
        with contextlib.suppress(Failure):
            replace_drained(run, pools)
        raise


@contextlib.contextmanager
def rolling(run: Run, pools: Collection[Ref], deed: str) -> Iterator[None]:
    """For a write after which the controller may replace these pools' workers."""
    before = generations(run, pools)
    with emptied(run, pools, deed) as drained:
        pass
    try:
        yield
        await_rollouts(run, before if drained else {})
    except Conflict:  # The caller plans again.
        raise
    except Failure as failure:
        # The controller may yet replace them, so they must not take actors meanwhile.
        staying = f"\nThe workers of {some(pools)} stay drained until site.yml has finished." if drained else ""
        raise reworded(failure, f"{failure}{staying}") from None
    replace_drained(run, pools)


def drained_pods(run: Run, pools: Collection[Ref]) -> list[Change]:
    """There is no undrain. An empty worker's pod is deleted, and its replacement registers afresh."""
    pods = {pod["metadata"]["uid"]: pod for pod in running_pods(run, pools) if not is_terminating(pod)}
    if not pods:
        return []
    with run.substrate() as substrate:
        drained = [worker for worker in substrate.workers() if worker.state == "DRAINING" and worker.pod_uid in pods]
        busy = {blocker.pod for blocker in awake_on(drained, substrate.actors())} if drained else set()
    empty = (pods[worker.pod_uid] for worker in drained if f"{worker.namespace}/{worker.pod}" not in busy)
    return [Change(Ref.of(pod), "deleted", "pools", pod, reason="it was drained and empty") for pod in empty]


def replace_drained(run: Run, pools: Collection[Ref]) -> None:
    run.writer.remove(drained_pods(run, pools))


def generations(run: Run, pools: Collection[Ref]) -> dict[Ref, int | None]:
    return {pool: dig(run.cluster.get(deployment_of(pool)), "metadata", "generation") for pool in pools}


def await_rollouts(run: Run, before: Mapping[Ref, int | None]) -> None:
    """Until then, a deleted pod would come back in its old form. Some edits never reach the Deployment."""
    patience = time.monotonic() + _CONTROLLER_SECONDS

    def settled(pool: Ref) -> bool:
        ref = deployment_of(pool)
        live = run.cluster.get(ref)
        reached = dig(live, "metadata", "generation") != before[pool] or time.monotonic() > patience
        verdict = judge(run.cluster, ref, live, since=run.wrote_at)[0]
        # Not necessarily ready: in an upgrade, some pods are Pending on purpose.
        counts = {verdict.evidence.get(name) for name in ("wanted", "replicas", "updatedReplicas")}
        return reached and (verdict.state != "pending" or (len(counts) == 1 and None not in counts))

    for pool in before:
        run.writer.wait_for(f"the workers of {pool} to be replaced", partial(settled, pool), run.timeout)
