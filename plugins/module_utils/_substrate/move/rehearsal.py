"""Tries what a move needs before the move is saved, and writes nothing. So `--check` fails where the run would."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.errors import Failure, refuse, some
from ..._kube.objects import Object, Ref, dig
from ..._kube.rights import Right, missing_rights
from ..._upstream.substrate_records import NO_WORKER
from ..names import NAMESPACE, VERSION_LABEL
from ..render.pools import given_name
from ..steps.run import Run
from ..stored.record import Move
from . import census
from .observer import Observer
from .patience import may_pass


def rehearse(run: Run, move: Move, observer: Observer) -> None:
    """A failure that may pass is left to the move, which waits for it."""
    if move.source != move.target:
        _warn_of_crowding(run, observer)
    try:
        _try_first_steps(run, move, observer)
    except Failure as failure:
        if not may_pass(failure):
            undoing = f" If it is on record already, substrate_rollback.yml {move.undoing(run.record.previous)}."
            other_way = undoing if move.kind == "upgrade" else ""
            raise Failure(
                f"{str(move).replace('the', 'The', 1)} cannot go ahead, so nothing was changed. {failure}\n"
                f"Mend that, and run {move.playbook} again.{other_way}"
            ) from None


def _try_first_steps(run: Run, move: Move, observer: Observer) -> None:
    if move.kind == "upgrade":
        _require_rights(run, observer)
        # With one on record, the next comes after the stages that are left, and they may mend the API.
        if not (observer.outdated and census.stored(run)):
            census.take(run, None)
    elif observer.outdated & {"settings", "api"}:  # A rollback writes these first, which may mend the API.
        _require_rights(run, observer)
        return
    waiting = [node for node in observer.survey() if node.unfinished]
    if waiting and move.kind == "rollback":
        _require_rights(run, observer)
    if any(pod.worker for node in waiting if node.version != node.wanted for pod in node.pods):
        with run.api.session(observer.source, observer.target) as substrate:
            substrate.drain_worker(NO_WORKER)


def _require_rights(run: Run, observer: Observer) -> None:
    refuse("The credential lacks these rights:", missing_rights(run.cluster, _rights(observer)))


def _rights(observer: Observer) -> Iterator[Right]:
    yield from (Right(verb, "", "nodes") for verb in ("get", "list", "patch"))
    yield Right("list", "", "pods")
    # gRPC would report this denial as a server that is away.
    yield Right("get", "", "pods/portforward", NAMESPACE)
    for pool in (*observer.source.of_kind("WorkerPool"), *observer.target.of_kind("WorkerPool")):
        namespace = pool["metadata"]["namespace"]
        yield from (Right(verb, "", "pods", namespace) for verb in ("get", "delete"))
        yield from (Right(verb, "apps", "deployments", namespace) for verb in ("get", "patch"))


def _warn_of_crowding(run: Run, observer: Observer) -> None:
    """All of a pool's pods wait for the first node that moves, and only their requests keep them from all fitting."""
    pools = [item.body for item in observer.items("pools") if item.body["kind"] == "WorkerPool"]
    crowded = [given_name(pool) for pool in pools if _replicas(run, pool) > 1 and not _asks_for_room(pool)]
    to_move = f"{VERSION_LABEL}={observer.source.version}"
    if crowded and len(run.cluster.find("v1", "Node", labels=to_move, brief=True)) > 1:
        run.task.warn(
            f"The workers of {some(crowded)} have no resource requests, so they will all start on the first nodes "
            "that move, and stay there. To keep them spread, give the pool template.resources.requests so large that "
            "a node holds only its share."
        )


def _replicas(run: Run, pool: Object) -> int:
    return int(pool["spec"].get("replicas", dig(run.cluster.get(Ref.of(pool)), "spec", "replicas") or 0))


def _asks_for_room(pool: Object) -> bool:
    """A limit with no request is also the request."""
    return any(dig(pool, "spec", "template", "resources", kind) for kind in ("requests", "limits"))
