"""Which actors would be hurt by the loss of a worker."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ..._core.errors import Failure, some
from ..._kube.apply.plan import Change
from ..._kube.objects import Object, Ref, dig, labels_of
from ..._readiness.nodes import is_up
from ..._upstream.schema import UnknownShape
from ..._upstream.substrate_records import GOLDEN_ATESPACE, NO_WORKER, Actor, Worker
from ..live.nodes import name_of
from ..live.workloads import node_of
from ..names import API_VERSION, NAMESPACE, POOL_LABEL, VERSION_LABEL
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
        "snapshot is taken. If it never is, the module actor_template_info says why: "
        "look for the template whose identity is that actor's name."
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


def running_pods(run: Run, pools: Collection[Ref]) -> list[Object]:
    keys = {(pool.namespace, pool.name) for pool in pools}
    return [
        pod
        for namespace in sorted({pool.namespace for pool in pools})
        for pod in run.cluster.find("v1", "Pod", namespace, labels=POOL_LABEL)
        if (namespace, labels_of(pod)[POOL_LABEL]) in keys and _is_running(pod)
    ]


def foreign_pools(run: Run) -> list[Object]:
    uids = run.record.inventory.uids
    pools = run.cluster.find(API_VERSION, "WorkerPool")
    return [p for p in pools if Ref.of(p) not in uids or run.owner.of(p, uids[Ref.of(p)]) != run.owner.name]


def refuse_if_occupied(run: Run, pools: Collection[Ref], deed: str, *, drains: bool = True) -> list[Worker]:
    """Returns the pools' workers. With no worker running there is nothing to ask, so a broken install never blocks."""
    if not (started := running_pods(run, pools)):
        return []
    keys = {(pool.namespace, pool.name) for pool in pools}
    # A restore can have removed the controller, and then nothing follows a pool's count.
    by_hand = "scale those pools and their Deployments to 0" if run.record.restoring else "scale those pools to 0"
    workers, actors = _ask(run, started, deed, by_hand)
    workers = [worker for worker in workers if (worker.namespace, worker.pool) in keys]
    _refuse_blockers(run, awake_on(workers, actors), deed)
    _require_draining(run, workers if drains else [], deed, by_hand)
    return workers


def refuse_if_nodes_occupied(run: Run, nodes: Collection[Object], deed: str) -> list[Worker]:
    """Returns the nodes' workers. A paused actor has none, so a running atelet is reason enough to ask."""
    if not (names := set(map(name_of, nodes))):
        return []
    pods = [
        *run.cluster.find("v1", "Pod", labels=POOL_LABEL),
        *run.cluster.find("v1", "Pod", NAMESPACE, labels=VERSION_LABEL),
    ]
    if not (started := [pod for pod in pods if node_of(pod) in names and _is_running(pod)]):
        return []
    by_hand = f"remove the label {VERSION_LABEL} and the workers from those nodes"
    workers, actors = _ask(run, started, deed, by_hand, "snapshot_nodes")
    workers = [worker for worker in workers if worker.node in names]
    paused = [actor for actor in actors if actor.snapshot_nodes]
    blockers = [*awake_on(workers, actors), *(found for name in sorted(names) for found in paused_on(name, paused))]
    _refuse_blockers(run, blockers, deed, " Or run substrate_upgrade.yml with these variables: it drains and waits.")
    _require_draining(run, workers, deed, by_hand)
    return workers


def _is_running(pod: Object) -> bool:
    return bool(dig(pod, "status", "phase") == "Running")


def _ask(run: Run, started: list[Object], deed: str, by_hand: str, *needed: str) -> tuple[list[Worker], list[Actor]]:
    try:
        with run.substrate() as substrate:
            substrate.require("DrainWorker")
            workers = substrate.workers("namespace", "pool", "pod", "node")
            return workers, substrate.actors("state", "worker_namespace", "worker_pod", *needed)
    except UnknownShape as shape:
        raise Failure(
            f"{deed} was refused, since the run cannot find out which actors it would crash. {shape}\n"
            f"Have the application suspend every actor, then {by_hand} yourself, and run again."
        ) from None
    except Failure as failure:
        up = {name_of(node) for node in run.cluster.find("v1", "Node") if is_up(node)}
        if running := [name_of(pod) for pod in started if node_of(pod) in up]:
            raise Failure(
                f"{deed} was refused: the pods {some(running)} are running, and the API cannot be asked about "
                f"their actors. {failure}\nRepair the API, or {by_hand} yourself if no actor matters."
            ) from None
        return [], []


def _require_draining(run: Run, workers: list[Worker], deed: str, by_hand: str) -> None:
    """A server can declare the call and not implement it, which the plan must find."""
    if not workers or run.can_drain:
        return
    try:
        with run.substrate() as substrate:
            substrate.drain_worker(NO_WORKER)
    except Failure as failure:
        raise Failure(
            f"{deed} was refused, since workers cannot be drained. {failure}\n"
            f"Mend that, or have the application stop resuming actors and then {by_hand} yourself. Then run again."
        ) from None
    run.can_drain = True


def _refuse_blockers(run: Run, blockers: list[Blocker], deed: str, more: str = "") -> None:
    if blockers:
        run.task.result["blockers"] = [blocker.as_result() for blocker in blockers]
        raise Failure(f"{deed} was refused, since it would crash {some(blockers, 30)}. {advice_on(blockers)}{more}")
