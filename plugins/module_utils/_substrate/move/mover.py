"""Takes a move's steps, one at a time, looking at the cluster again after each."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from ..._core.errors import Failure, TimedOut, reworded, some
from ..._core.inputs import Input
from ..._core.poll import poll
from ..._core.task import Task
from ..._kube.apply.outline import Outline
from ..._kube.apply.plan import Change, refuse_problems
from ..._kube.apply.reconciler import Plan
from ..._kube.client.cluster import concurrently
from ..._kube.objects import Object, Ref, is_terminating
from ..._readiness.pods import container_statuses, is_ready
from ..guards.busy_pools import advice_on
from ..live.nodes import name_of, version_of, wanted_at
from ..live.workloads import node_of
from ..names import COMPONENTS, FENCE_LABEL, MOVING, VERSION_LABEL
from ..readiness.probes import pods_of
from ..steps.nodes import relabel, write_labels
from ..steps.run import Run
from ..steps.stages import note_kept, plan_removals, remove_objects, write_stage
from ..stored.record import Move
from . import census
from .observer import Observer
from .patience import patiently
from .planner import MoveStep, NodeState, WorkerPod, plan
from .rehearsal import rehearse

# As long as upstream gives the actors of a deleted worker.
DRAIN_SECONDS = 1800
_COMPONENTS = {"controller": ("controller",), "api": ("api", "migration"), "all": COMPONENTS}


@dataclass(frozen=True)
class Drain:
    seconds: int | None
    # The application's tasks file, if this run is to return to the play for each group of nodes.
    tasks: str
    # The nodes for which it has just done so.
    handed: tuple[str, ...]

    @classmethod
    def read(cls, task: Task, variables: Input) -> Drain:
        tasks = variables["substrate_drain_tasks"].text() if task.params["hand_over"] else ""
        return cls(variables["substrate_drain_timeout"].integer(minimum=1), tasks, tuple(task.params["drained"] or ()))

    def title(self, deed: str) -> str:
        """Of the plan. A task that goes on after a hand-over has none, since the play's first task had it approved."""
        return "" if self.handed else f"Substrate's {deed}"


class Mover:
    def __init__(self, run: Run, move: Move, drain: Drain, ax: census.Ax | None = None) -> None:
        self._run, self._task, self.move, self._drain, self._ax = run, run.task, move, drain, ax
        self.observer = Observer(run, move)
        self._before: census.Census | None = None
        self._has_written = False
        if drain.handed:  # The play's first task saw it ready before it drained a node.
            self.observer.verified.add("controller" if move.kind == "upgrade" else "api")

    def announce(self, outline: Outline) -> None:
        """Not the steps, which change with every actor that wakes."""
        run, move, target = self._run, self.move, self.observer.target
        outline.changes += self.observer.changes
        if move.kind == "rollback" and (refs := self.observer.only_in_source()):
            outline.changes += plan_removals(run, refs)
        outline.facts.append(target.outline_fact)
        if move.source != move.target:
            outline.deeds.append(f"Substrate goes from version {move.source} to {move.target}.")
        if move.kind == "upgrade" and (new := sorted(target.migrations.keys() - run.record.migrations.keys())):
            outline.deeds.append(f"The database is migrated by {', '.join(new)}, which a rollback does not undo.")
        nodes = run.cluster.find("v1", "Node")
        chosen = wanted_at(target.version, nodes, target.node_selector, target.atelet)
        for name, version in sorted((name_of(node), version_of(node)) for node in nodes):
            if version != (wanted := target.version if name in chosen else ""):
                way = f"moves to {wanted}" if wanted else "is released"
                outline.deeds.append(f"Node {name} is drained and {way}." if version else f"Node {name} {way}.")
                outline.restarts += [f"atelet and the workers on node {name}"] if version and wanted else []

    def show_plan(self) -> None:
        try:
            state = self.observer.state()
        except Failure as failure:
            self._task.warn(f"The plan leaves out the nodes, since their actors cannot be listed. {failure}")
            state = self.observer.state(with_nodes=False)
        steps = plan(state)
        self._run.reconciler.report.add(self.observer.changes)
        self._task.result.update(changed=True, plan=[vars(step) for step in steps], msg=f"{len(steps)} steps")
        for number, step in enumerate(steps, 1):
            self._task.note(f"{number}. {step.text}")

    def begin(self) -> None:
        """Saves the move, and the UIDs of what a killed run wrote and could not record."""
        run = self._run
        run.adopt(run.record.moving(self.move, self.observer.target))
        run.write([change for change in self.observer.changes if not change.writes])

    def go(self) -> census.Comparison | None:
        """None if it stopped for the application's tasks."""
        run = self._run
        run.wrote_at = run.cluster.client.now()
        self._before = census.stored(run)
        try:
            if not self._drain.handed:
                self._retry_crashed()
            if not self._take_steps():
                return None
            return census.compare(self._before or {}, self._census(patient=True))
        except Failure as failure:
            raise reworded(
                failure,
                f"{str(self.move).replace('the', 'The', 1)} has stopped. {failure}\n"
                f"Run {self.move.playbook} again to go on from here; {self._other_way()}.",
            ) from None

    def _other_way(self) -> str:
        if self.move.kind == "upgrade":
            return f"substrate_rollback.yml {self.move.undoing(self._run.record.previous)}"
        return (
            "nothing is lost meanwhile. If that run has nothing left to undo, "
            "it ends the rollback even if a component is not ready"
        )

    def _take_steps(self) -> bool:
        step = self._next()
        while step.action != "finish":
            self._task.progress(f"{self._place(step)}{step.text}")
            if self._is_for_application(step):
                self._hand_over()
                return False
            step = self._take(step)
        return True

    def _take(self, first: MoveStep) -> MoveStep:
        """Does a step until the planner names another, and returns that."""
        step = first

        def repeats() -> str:
            nonlocal step
            self._do(step)
            step = self._next()
            same = (step.action, step.subject) == (first.action, first.subject) and not self._is_for_application(step)
            return f"{self._place(step)}{step.text}" if same else ""

        drain_seconds = self._drain.seconds or self._run.options.timeout or DRAIN_SECONDS
        seconds = drain_seconds if first.action == "await_actors" else self._run.timeout
        if first.action == "stop" or poll(repeats, seconds, self._task.progress, self._run.writer.check, outlasting=()):
            raise (Failure if first.action == "stop" else TimedOut)(self._stuck(step, seconds))
        return step

    def _next(self) -> MoveStep:
        # A rollback mends the API first, and so cannot need it until then.
        with_nodes = self.move.kind == "upgrade" or "api" in self.observer.verified
        if self._before is None:
            self._count_records(patient=with_nodes)
        return patiently(self._run, lambda: self.observer.next_step(with_nodes=with_nodes))

    def _count_records(self, *, patient: bool) -> None:
        if found := self._census(patient=patient):
            census.store(self._run, found)
        if found or patient:
            self._before = found

    def _census(self, *, patient: bool) -> census.Census:
        """It only reports, so a rollback does without it."""
        take = partial(census.take, self._run, self._ax)
        try:
            return patiently(self._run, take) if patient else take()
        except Failure as failure:
            if self.move.kind == "upgrade":
                raise
            if patient:
                self._task.warn(f"The records could not be listed, so they are not compared. {failure}")
            return {}

    def _node(self, name: str) -> NodeState:
        return self.observer.group[name]

    def _place(self, step: MoveStep) -> str:
        if step.action in ("apply", "verify") or step.subject not in self.observer.group:
            return ""
        left, total = self.observer.progress()
        return f"Node {total - left + 1} of {total}: "

    def _do(self, step: MoveStep) -> None:
        name = step.subject
        actions: dict[str, Callable[[], None]] = {
            "hold": self._hold,
            "release": self._release,
            "apply": lambda: self._apply(name),
            "verify": lambda: self._verify(name),
            "remove": self._remove,
            "fence": lambda: self._mark(name, {FENCE_LABEL: "true"}),
            "drain": lambda: self._drain_workers(self._node(name)),
            "discard": lambda: self._delete(name, lambda pod: not pod.worker and not pod.ready, "it never started"),
            "relabel": lambda: self._relabel(name),
            "unfence": lambda: self._mark(name, {FENCE_LABEL: None}),
            "replace": lambda: self._delete(name, lambda pod: pod.draining, "it was drained and empty"),
            "settle": lambda: self._mark(name, {}, settled=True),
        }
        if step.action in actions:
            actions[step.action]()
            self._has_written |= step.action not in ("verify", "remove")

    def _apply(self, stage: str) -> None:
        run = self._run
        if stage == "api":
            run.save(run.record.migrating(self.observer.target))
        write_stage(run, self.observer.items(stage))
        self.observer.outdated.discard(stage)
        self.observer.verified -= {stage, "all"}

    def _remove(self) -> None:
        removals = self._removals()
        remove_objects(self._run, removals)
        self._has_written |= any(change.writes for change in removals)

    def _removals(self) -> list[Change]:
        """What must stay for now is no longer a step."""
        refs = self.observer.only_in_source()
        removals = plan_removals(self._run, refs) if refs else []
        note_kept(self._run, removals)
        self.observer.spared |= {change.ref for change in removals if change.postponed}
        return removals

    def _verify(self, stage: str) -> None:
        run = self._run
        run.api.close()  # The server may be of the other version by now.
        inspector = run.inspector(self.observer.target)
        inspector.unblock = partial(run.reconciler.unblock, layer="database")
        try:
            inspector.wait(_COMPONENTS[stage], run.timeout, run.reconciler.check)
        except Failure as failure:
            if not self._has_nothing_to_undo():
                raise
            # site.yml is what mends an install, and it refuses while a move is on record.
            self._task.warn(f"The rollback has nothing left to undo, so it ends. Mend this with site.yml: {failure}")
            self.observer.verified |= set(_COMPONENTS)
        finally:
            self._task.result["components"] = [finding.as_result() for finding in inspector.all_findings()]
        self.observer.verified.add(stage)

    def _has_nothing_to_undo(self) -> bool:
        """A run that wrote something fails first, so that an unready install is never only a warning."""
        if self.move.kind != "rollback" or self._has_written:
            return False
        try:
            self._removals()
            return all(step.action in ("verify", "finish") for step in plan(self.observer.state()))
        except Failure:
            return False

    def _hold(self) -> None:
        for deployment in self.observer.deployments(self.observer.source.refs):
            self._run.writer.patch(deployment, {"spec": {"paused": True}})

    def _release(self) -> None:
        """Only once the old controller has put back each template, or the pause would end in a rollout."""
        run, target = self._run, self.observer.target

        def restored() -> bool:
            leaving = any(
                is_terminating(p) for body in target.workloads("controller") for p in pods_of(run.cluster, body)
            )
            return not leaving and all(
                body["status"].get("observedGeneration") == body["metadata"]["generation"]
                and body["status"].get("updatedReplicas", 0) == body["status"].get("replicas", 0)
                for body in self.observer.deployments(target.refs)
            )

        run.writer.wait_for("the controller to put back the workers' former pod template", restored, run.timeout)
        for deployment in self.observer.deployments(target.refs):
            run.writer.patch(deployment, {"spec": {"paused": None}})

    def _mark(self, name: str, labels: dict[str, str | None], *, settled: bool = False) -> None:
        node, live = self._node(name), self._run.cluster.get(Ref("v1", "Node", name))
        hosted = " ".join(node.moving if node.moving is not None else sorted({pod.pool for pod in node.pods}))
        if live:  # It may have vanished.
            write_labels(self._run, [relabel(live, labels)], {MOVING: None if settled else hosted})
        self.observer.verified.discard("all")

    def _drain_workers(self, node: NodeState) -> None:
        def drain() -> None:
            self._run.writer.check()
            with self._run.api.session(self.observer.source, self.observer.target) as substrate:
                concurrently(substrate.drain_worker, [pod.worker for pod in node.stale if pod.worker])

        patiently(self._run, drain)

    def _relabel(self, name: str) -> None:
        """The old atelet goes with the label, so this is decided on a look taken after the last drain."""
        self._drain_workers(self._node(name))
        step = self._next()
        if (step.action, step.subject) == ("relabel", name):
            self._mark(name, {VERSION_LABEL: self._node(name).wanted or None})

    def _delete(self, name: str, chosen: Callable[[WorkerPod], bool], reason: str) -> None:
        node = self._node(name)
        busy = {blocker.pod for blocker in node.blockers}
        refs = [Ref("v1", "Pod", *reversed(p.name.split("/"))) for p in node.stale if chosen(p) and p.name not in busy]
        pods = self._run.cluster.get_many(refs)
        self._run.writer.remove(Change(ref, "deleted", "pools", pod, reason=reason) for ref, pod in pods.items() if pod)

    def _retry_crashed(self) -> None:
        """On a rerun the cause may be mended, and the kubelet's back-off can last five minutes."""
        for stage in {"api", "atelet", "controller"} - self.observer.outdated:
            for pod in (p for body in self.observer.target.workloads(stage) for p in pods_of(self._run.cluster, body)):
                if not is_ready(pod) and any(status.get("restartCount") for status in container_statuses(pod)):
                    self._run.writer.remove([Change(Ref.of(pod), "deleted", stage, pod, reason="it kept crashing")])

    def _to_hand_over(self, node: NodeState) -> list[Object]:
        if not self._drain.tasks or node.name in self._drain.handed:
            return []
        return [blocker.as_result() for blocker in node.in_the_way if blocker.actor and not blocker.is_golden]

    def _is_for_application(self, step: MoveStep) -> bool:
        return step.action == "await_actors" and bool(self._to_hand_over(self._node(step.subject)))

    def _hand_over(self) -> None:
        """The whole group at once, since each return to this module reads the whole cluster."""
        group = self.observer.group.values()
        drained = (node for node in group if all(pod.draining or pod.terminating for pod in node.stale))
        nodes = [{"node": node.name, "actors": actors} for node in drained if (actors := self._to_hand_over(node))]
        left, count = self.observer.progress()[0], sum(len(node["actors"]) for node in nodes)
        self._task.result["drain"] = {**nodes[0], "nodes": nodes, "nodes_left": left, "tasks": self._drain.tasks}
        names = some(node["node"] for node in nodes)
        self._task.result["msg"] = f"Node {names} is drained, and {count} actors are in the way."

    def _stuck(self, step: MoveStep, seconds: int) -> str:
        if step.action == "await_actors":
            blockers = self._node(step.subject).in_the_way
            self._task.result["blockers"] = [blocker.as_result() for blocker in blockers]
            heading = (
                f"After {seconds} s these actors are still in the way on node {step.subject}, which stays drained:"
            )
            advice = f"\n{advice_on(blockers)}" if any(blocker.is_golden for blocker in blockers) else ""
            return "\n- ".join([heading, *map(str, blockers)]) + advice
        cause = step.text if step.action == "stop" else f"Gave up after {seconds} s: {step.text}"
        inspector = self._run.inspector(self.observer.target)
        atelet = inspector.atelet_pods()
        unready = [pod for pod in atelet.pods if node_of(pod) == step.subject and not is_ready(pod)]
        why = inspector.diagnose(replace(atelet, pods=unready)) if unready else inspector.explain_node(step.subject)
        return f"{cause}\n{why}".strip()


@dataclass(kw_only=True)
class MovePlan(Plan):
    # None if there is nowhere to move.
    mover: Mover | None = None

    def outline(self) -> Outline:
        outline = super().outline()
        if self.mover:
            self.mover.announce(outline)
        return outline


def plan_move(run: Run, move: Move | None, drain: Drain, ax: census.Ax | None = None) -> MovePlan:
    """Also refuses what the server would not accept, and a move whose first steps cannot work."""
    if move is None:
        return MovePlan()
    mover = Mover(run, move, drain, ax)
    refuse_problems(mover.observer.changes)
    if not drain.handed:  # Otherwise the play's first task has done so.
        rehearse(run, move, mover.observer)
    return MovePlan(mover=mover, other_work=True, losses=run.volume_losses(mover.observer.target))
