"""Gives the eligible nodes their label, and takes it from those that the variables no longer select."""

from __future__ import annotations

from dataclasses import dataclass

from ..._core.errors import Failure, refuse, some
from ..._kube.apply.plan import Change
from ..._kube.client.cluster import concurrently
from ..._kube.objects import Object, Ref, annotations_of, is_terminating, labels_of, skeleton
from ..._readiness.nodes import is_up
from ..._upstream.substrate_records import Worker
from ..guards.busy_pools import refuse_if_nodes_occupied
from ..live.nodes import eligible, is_selected, name_of, version_of
from ..live.workloads import has_ended, node_of
from ..names import FENCE_LABEL, MOVING, POOL_LABEL, VERSION_LABEL
from ..stored.release import Release
from .pools import drain
from .run import Run


@dataclass(frozen=True)
class NodePlan:
    joining: list[Change]
    # A taint alone releases no node: it can be there for an hour's maintenance.
    leaving: list[Object]
    # The marks that a stopped run has left on nodes that stay.
    tidying: list[Change]

    @property
    def changes(self) -> list[Change]:
        return [*self.joining, *self.tidying, *map(unlabel, self.leaving)]


def plan_nodes(run: Run, release: Release, *, selector_given: bool) -> NodePlan:
    nodes = run.cluster.find("v1", "Node")
    chosen = eligible(nodes, release.node_selector, release.atelet)
    joining = [node for node in chosen if not version_of(node)]
    if not run.record.current:
        _refuse_stranded(chosen, release.version)
        if not selector_given and any(version_of(node) == release.version for node in nodes):
            _refuse_spreading(joining)
    marked = [node for node in nodes if is_marked(node)]
    leaving = [node for node in marked if not is_selected(node, release.node_selector, release.atelet)]
    fenced = [node for node in marked if FENCE_LABEL in labels_of(node) or MOVING in annotations_of(node)]
    _refuse_if_occupied(run, leaving)
    return NodePlan(
        joining=[relabel(node, {VERSION_LABEL: release.version}) for node in joining],
        leaving=leaving,
        tidying=[relabel(node, {FENCE_LABEL: None}) for node in fenced if node not in leaving],
    )


def release_nodes(run: Run, nodes: list[Object]) -> None:
    """atelet goes with the label, so that goes last."""
    if not nodes:
        return
    _label(run, [relabel(node, {FENCE_LABEL: "true"}) for node in nodes])
    drain(run, _refuse_if_occupied(run, nodes))
    _refuse_if_occupied(run, nodes)
    run.writer.remove(
        Change(Ref.of(pod), "deleted", "pools", pod, reason="its node is no longer selected")
        for pod in _workers_on(run, nodes)
    )
    up = list(filter(is_up, nodes))
    run.writer.wait_for(
        f"the workers to leave node {some(map(name_of, up))}",
        # One that has come back is of someone else's pool, which does not heed the fence.
        lambda: not any(map(is_terminating, _workers_on(run, up))),
        run.timeout,
    )
    _refuse_if_occupied(run, nodes)
    live = run.cluster.get_many(map(_ref, nodes)).values()
    write_labels(run, [unlabel(node) for node in live if node], {MOVING: None})


def is_marked(node: Object) -> bool:
    return bool(labels_of(node).keys() & {VERSION_LABEL, FENCE_LABEL}) or MOVING in annotations_of(node)


def unlabel(node: Object) -> Change:
    return relabel(node, {VERSION_LABEL: None, FENCE_LABEL: None})


def relabel(node: Object, labels: dict[str, str | None]) -> Change:
    """A change of a node's labels, as a diff shows it. None removes one."""
    ref = _ref(node)
    before = {key: value for key, value in labels_of(node).items() if key in labels}
    after = {key: value for key, value in labels.items() if value}
    return Change(
        ref, "updated", "nodes", skeleton(ref, labels=before, uid=node["metadata"]["uid"]), skeleton(ref, labels=after)
    )


def write_labels(run: Run, changes: list[Change], annotations: dict[str, str | None] | None = None) -> None:
    _label(run, changes, annotations)
    run.reconciler.report.add(changes)
    if changes:
        run.wrote_at = run.cluster.client.now()


def _label(run: Run, changes: list[Change], annotations: dict[str, str | None] | None = None) -> None:
    def write(change: Change) -> None:
        labels = {**dict.fromkeys(labels_of(change.live)), **labels_of(change.after)}
        if change.live:
            run.writer.patch(change.live, {"metadata": {"labels": labels, "annotations": annotations or {}}})

    concurrently(write, changes)


def _ref(node: Object) -> Ref:
    return Ref("v1", "Node", name_of(node))


def _workers_on(run: Run, nodes: list[Object]) -> list[Object]:
    names = set(map(name_of, nodes))
    pods = run.cluster.find("v1", "Pod", labels=POOL_LABEL)
    return [pod for pod in pods if node_of(pod) in names and not has_ended(pod)]


def _refuse_if_occupied(run: Run, nodes: list[Object]) -> list[Worker]:
    deed = f"Releasing node {some(map(name_of, nodes))}, which substrate_node_selector does not select,"
    return refuse_if_nodes_occupied(run, nodes, deed)


def _refuse_stranded(nodes: list[Object], version: str) -> None:
    refuse(
        f"Nodes carry the label {VERSION_LABEL} of another install, and would get no atelet. Remove it from them:",
        (f"node {name_of(node)} has {version_of(node)}" for node in nodes if version_of(node) not in ("", version)),
    )


def _refuse_spreading(nodes: list[Object]) -> None:
    if nodes:
        raise Failure(
            f"The install that is taken over does not run on node {some(map(name_of, nodes))}, which would now get "
            "atelet, a root daemon. Nothing was changed. Set substrate_node_selector to the labels of Substrate's "
            "nodes, or to {} for every Linux node."
        )
