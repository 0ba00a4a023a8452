"""Which actors would be hurt by the loss of a worker."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ..._core.errors import Failure, some
from ..._kube.apply.plan import Change
from ..._kube.client.cluster import concurrently
from ..._kube.objects import Object, Ref, dig, is_terminating
from ..._upstream.substrate_records import GOLDEN_ATESPACE, Actor, Worker
from ..live.nodes import is_up, name_of
from ..live.workloads import has_ended, node_of
from ..names import API_VERSION, POOL_LABEL
from ..steps.run import Run


@dataclass(frozen=True)
class Blocker:
    actor: str
    state: str
    node: str
    # NAMESPACE/NAME, or "" for a paused actor, which has none.
    pod: str = ""

    @property
    def is_golden(self) -> bool:
        """The server's own, which it suspends and deletes once the template's golden snapshot is taken."""
        return self.actor.startswith(f"{GOLDEN_ATESPACE}/")

    def __str__(self) -> str:
        return f"{self.actor} ({self.state}{f' in pod {self.pod}' if self.pod else ''} on node {self.node})"

    def as_result(self) -> Object:
        atespace, _, name = self.actor.partition("/")
        return {"atespace": atespace, "name": name, "state": self.state, "node": self.node, "pod": self.pod}


def advice_on(blockers: Collection[Blocker]) -> str:
    golden = [blocker.actor for blocker in blockers if blocker.is_golden]
    if not golden:
        return "Have the application suspend them, and run again."
    others = "Have the application suspend the others, and run" if len(golden) < len(blockers) else "Run"
    return (
        f"Substrate is taking the golden snapshot of {some(golden)}, so do not suspend that. {others} again once the "
        "snapshot is taken. If it never is, see the status of the template with that uid."
    )


def awake_on(workers: Collection[Worker], actors: Collection[Actor]) -> list[Blocker]:
    """A listing can miss an actor that is changing, so a worker's own count has the last word."""
    by_pod = {(worker.namespace, worker.pod): worker for worker in workers}
    hosted = [actor for actor in actors if (actor.worker_namespace, actor.worker_pod) in by_pod]
    found = [
        Blocker(
            str(a.name), a.state, by_pod[a.worker_namespace, a.worker_pod].node, f"{a.worker_namespace}/{a.worker_pod}"
        )
        for a in hosted
    ]
    listed = {blocker.pod for blocker in found}
    return found + [
        Blocker("", "an unlisted actor", worker.node, pod)
        for worker in workers
        if worker.actors and (pod := f"{worker.namespace}/{worker.pod}") not in listed
    ]


def paused_on(node: str, actors: Collection[Actor]) -> list[Blocker]:
    """Their only snapshot is on that node, and was written by its version."""
    resting = (actor for actor in actors if not actor.worker_pod and actor.state not in ("SUSPENDED", "CRASHED"))
    return [Blocker(str(actor.name), actor.state, node) for actor in resting if node in actor.snapshot_nodes]


def disturbs(change: Change) -> bool:
    """Whether this edits, shrinks or removes a pool. Growing one hurts nobody."""
    if change.ref.kind != "WorkerPool" or not change.writes or not change.live:
        return False
    if change.outcome == "deleted" or not change.after:
        return True
    old, new = change.live["spec"], change.after["spec"]
    lost_labels = (
        not (dig(change.live, "metadata", "labels") or {}).items() <= change.after["metadata"]["labels"].items()
    )
    return new["replicas"] < old["replicas"] or {**new, "replicas": 0} != {**old, "replicas": 0} or lost_labels


def pool_pods(run: Run, pool: Ref) -> list[Object]:
    pods = run.cluster.find("v1", "Pod", pool.namespace, labels=f"{POOL_LABEL}={pool.name}")
    return [pod for pod in pods if not has_ended(pod)]


def foreign_pools(run: Run) -> list[Object]:
    uids = run.record.inventory.uids
    pools = run.cluster.find(API_VERSION, "WorkerPool")
    return [p for p in pools if Ref.of(p) not in uids or run.owner.of(p, uids[Ref.of(p)]) != run.owner.name]


def refuse_if_occupied(run: Run, pools: Collection[Ref], deed: str) -> list[Worker]:
    """Returns the pools' workers. With no worker running there is nothing to ask, so a broken install never blocks."""
    started = [pod for pool in pools for pod in pool_pods(run, pool) if dig(pod, "status", "phase") == "Running"]
    if not started:
        return []
    keys = {(pool.namespace, pool.name) for pool in pools}
    try:
        with run.api.session(*run.record.releases.values()) as substrate:
            workers = [worker for worker in substrate.workers() if (worker.namespace, worker.pool) in keys]
            blockers = awake_on(workers, substrate.actors())
    except Failure as failure:
        up = {name_of(node) for node in run.cluster.find("v1", "Node") if is_up(node)}
        if running := [name_of(pod) for pod in started if node_of(pod) in up]:
            raise Failure(
                f"{deed} was refused: the workers {some(running)} are running, and the API cannot be asked about "
                f"their actors. {failure}\nRepair the API, or scale those pools to 0 yourself if no actor matters."
            ) from None
        return []
    if blockers:
        run.task.result["blockers"] = [blocker.as_result() for blocker in blockers]
        raise Failure(f"{deed} was refused, since it would crash {some(blockers, 30)}. {advice_on(blockers)}")
    return workers


@contextlib.contextmanager
def emptied(run: Run, pools: Collection[Ref], deed: str) -> Iterator[list[Worker]]:
    """Drains the pools' workers, so that no actor can arrive between the check and the deed."""
    workers = refuse_if_occupied(run, pools, deed)
    if workers:
        run.writer.check()
        with run.api.session(*run.record.releases.values()) as substrate:
            concurrently(substrate.drain_worker, [worker.name for worker in workers])
    try:
        refuse_if_occupied(run, pools, deed)
        yield workers
    except Failure:
        with contextlib.suppress(Failure):
            replace_drained(run, workers)
        raise


def replace_drained(run: Run, workers: list[Worker]) -> None:
    """There is no undrain. An empty worker's pod is deleted, and its replacement registers afresh."""
    if not workers:
        return
    with run.api.session(*run.record.releases.values()) as substrate:
        busy = {blocker.pod for blocker in awake_on(substrate.workers(), substrate.actors())}
    for worker in workers:
        pod = run.cluster.get(Ref("v1", "Pod", worker.pod, worker.namespace))
        if pod and not is_terminating(pod) and f"{worker.namespace}/{worker.pod}" not in busy:
            run.writer.remove([Change(Ref.of(pod), "deleted", "pools", pod, reason="it was drained and empty")])
