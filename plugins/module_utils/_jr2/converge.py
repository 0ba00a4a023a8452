"""The `jr2_converge` module: one step of a run, or one layer by itself.

A run is a `plan` step, a step for each layer that has work, and a `finish` step. Each is a task of its own, so what
they share travels in the result's `run`, and each plans again under the lock. With `may_finish`, the `plan` step does
them all itself if they only update objects and wait for nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass
from functools import partial

from .._core.errors import Denied, Failure, after_changes
from .._core.task import Task
from .._kube.apply.outline import Outline
from .._kube.apply.plan import Change
from .._kube.apply.reconciler import Plan, Reconciler, despite_races
from .._kube.apply.report import describe, tally
from .._kube.client.cluster import Cluster, concurrently
from .guards.cluster import check_cluster
from .guards.forgotten_variables import old_git_tokens
from .guards.losses import key_secrets
from .guards.rights import require_rights
from .images.errands import RESULT_KEY, ErrandsFirst
from .inputs.request import InstanceRequest
from .live.belongings import record_conversations, spare_what_workloads_mount
from .live.home import FOUNDATION, home_of
from .live.observation import TORN_DOWN, is_as_observed
from .live.orchestrator import access
from .steps.instance_plan import InstancePlan
from .steps.layer_run import Handover, LayerRun, Work
from .steps.layers import LAYERS, REPLACES_OLD_TOKENS, ROLE_LAYERS
from .steps.outlining import outline_of
from .steps.planning import make_plan
from .steps.rollout import removal_seconds
from .upstream import release


def converge(task: Task) -> None:
    step, handed = task.params["step"], task.params["run"]
    if step == "finish" and not handed:
        return
    handover = Handover.read(handed if step != "plan" else {})
    last = step == "finish" or not (handed or step == "plan")
    if step != "finish" or finish_has_work(handed):
        try:
            last = _perform(task, handover, step, last)
        except Failure as failure:
            if handover.changed and not task.check_mode:
                raise Failure(after_changes(str(failure))) from None
            raise
    handover.changed = handover.changed or task.result["changed"]
    summary = handover.summary
    summary["changes"] += [each for each in task.result.get("objects", []) if each["outcome"] != "unchanged"]
    summary["losses"] += task.result.get("losses", [])
    summary.setdefault("server", task.result.get("server"))
    summary.setdefault("plan_digest", task.result.get("plan_digest"))
    if not last:
        task.result["run"] = asdict(handover)
        return
    changes = summary["changes"]
    task.result.update(summary, any_changed=handover.changed, msg=tally(changes) if changes else "No object changed.")


def finish_has_work(handed: dict[str, object]) -> bool:
    handover = Handover.read(handed)
    return handover.baton.locked or bool(handover.prunable)


def _perform(task: Task, handover: Handover, step: str, last: bool) -> bool:
    """Returns whether the run is over, as it is after a plan that leaves nothing to do."""
    controller = task.params["controller"]
    task.hide(controller.get("hidden", []))
    request = InstanceRequest.read(task.params["variables"], {"supplied": handover.supplied, **controller})
    options, instance = request.options, request.settings.instance
    handover.supplied = asdict(request.supplied)
    handover.summary.update(built_images=request.supplied.built, instance=instance.name)
    handover.summary["orchestrator"] = access(instance.namespace)
    home, is_continued = home_of(instance), step != "plan" and bool(task.params["run"])
    with options.connect(task) as cluster:
        scope = "" if is_continued or step == "plan" else f"the layer {step} of "
        review = options.review(task, cluster, f"{scope}{home.owner}")
        if is_continued:
            review.resume(handover.baton.approved)
        held = options.reconciler(task, cluster, home, key_secrets(instance), baton=handover.baton, review=review)
        with held as reconciler:
            driver = _Driver(cluster, reconciler, request, handover)
            if step == "plan":
                driver.begin()
                last = not handover.pending
            elif step != "finish":
                driver.converge_layer(step, alone=last)
            if last:
                driver.prune()
            else:
                reconciler.hand_on()
            task.result["msg"] = reconciler.report.summary()
    return last


@dataclass(kw_only=True)
class _StepPlan(Plan):
    """The part of `whole` that one step carries out."""

    whole: InstancePlan
    layers: list[str]
    work: dict[str, Work]
    # It can say more than the step does, since the first step speaks for the whole run.
    outlined: Callable[[], Outline] | None = None

    def outline(self) -> Outline:
        return self.outlined() if self.outlined else super().outline()


class _Driver:
    def __init__(self, cluster: Cluster, reconciler: Reconciler, request: InstanceRequest, handover: Handover) -> None:
        self._task, self._reconciler, self._request, self._handover = reconciler.task, reconciler, request, handover
        foresees = self._task.check_mode and bool(self._task.params["run"])
        self._plan = partial(make_plan, cluster, request, foresees_rotation=foresees)
        self._run = LayerRun(self._task, cluster, reconciler, request, handover, partial(self._plan, LAYERS))
        for value in request.secret_values():
            cluster.client.redactor.learn(value)

    def begin(self) -> None:
        """If any layer will write, the lock is taken here, so that the list of pending layers holds to the end."""

        def survey(whole: InstancePlan) -> _StepPlan:
            found = concurrently(lambda name: LAYERS[name].work(self._run, whole, name), ROLE_LAYERS)
            work = dict(zip(ROLE_LAYERS, found, strict=True))
            plan = _step_plan(whole, [] if old_git_tokens(whole.context.seen) else [FOUNDATION], work)
            plan.losses = whole.losses_of(*LAYERS)
            plan.needs_lock = whole.must_write(*LAYERS) or whole.must_prune(*LAYERS) or Work.DEED in found
            plan.outlined = partial(outline_of, self._run, whole, LAYERS, work)
            self._require_images(plan)
            return plan

        first = survey(self._first_plan(LAYERS))
        plan = self._reconciler.reconcile(
            lambda: survey(self._plan(LAYERS)), self._write_first, first=first, still_holds=self._still_holds
        )
        whole = plan.whole
        self._handover.pending = [
            name
            for name in ROLE_LAYERS
            if whole.must_write(name) or whole.must_prune(name) or plan.work[name] is not Work.NONE
        ]
        settled = [name for name in ROLE_LAYERS if name not in self._handover.pending]
        self._reconciler.report.add(whole.changes_of(*settled))
        self._report_kept(whole.unwanted_of(*settled))
        later = [*whole.changes_of(*(name for name in LAYERS if name not in plan.layers)), *whole.unwanted]
        done = [entry for entry in self._task.result["objects"] if entry["outcome"] in ("created", "updated")]
        self._task.result["plan"] = [*done, *(describe(change) for change in later if change.writes)]
        if self._may_finish(plan):
            standing: InstancePlan | None = whole
            for name in self._handover.pending:
                if self.converge_layer(name, alone=False, standing=standing) is not standing:
                    standing = None  # Someone else has written meanwhile.
            self._handover.pending = []

    def converge_layer(self, name: str, alone: bool, standing: InstancePlan | None = None) -> InstancePlan:
        """`standing` is a plan whose earlier layers have just been written. Returns the plan that was carried out."""
        layer = LAYERS[name]
        scope = (FOUNDATION, *layer.depends_on, name)

        def narrow(whole: InstancePlan) -> _StepPlan:
            if whole is not standing:
                self._require_dependencies(whole, name, alone)
            with_foundation = name == REPLACES_OLD_TOKENS if old_git_tokens(whole.context.seen) else alone
            plan = _step_plan(whole, [FOUNDATION, name] if with_foundation else [name], {})
            # Waiting for a rollout needs no lock. The layers with no objects may find a deed to do once it is over.
            work = Work.NONE if whole.changes_of(name) else layer.work(self._run, whole, name)
            plan.needs_lock = work is not Work.NONE
            plan.outlined = partial(outline_of, self._run, whole, plan.layers, {name: work} if alone else {})
            if alone and layer.needs_images:
                self._require_images(plan)
            return plan

        whole = self._first_plan(scope) if alone else standing or despite_races(partial(self._plan, scope))
        if alone:
            layer.when_alone(self._run, whole)
        write = self._write_first if alone else self._write
        plan = self._reconciler.reconcile(lambda: narrow(self._plan(scope)), write, first=narrow(whole), is_part=True)
        if plan.whole.must_prune(name):
            self._handover.prunable.append(name)
        else:
            self._report_kept(plan.whole.unwanted_of(name))
        if plan.changes or plan.needs_lock:
            layer.act(self._run, plan.whole, name)
        return plan.whole

    def prune(self) -> None:
        layers = self._handover.prunable

        def plan() -> _StepPlan:
            whole = self._plan(layers)
            if not self._task.check_mode:
                spare_what_workloads_mount(whole.context.seen, whole.unwanted)
            plan = _step_plan(whole, [], {})
            plan.removals, plan.losses = whole.unwanted, whole.losses_of(*layers)
            plan.other_work = whole.must_prune(*layers)
            return plan

        def write(plan: _StepPlan) -> None:
            if any(change.postponed and change.ref.name == release.HARNESS_CLAIM for change in plan.removals):
                record_conversations(plan.whole.context.seen)
            seconds = removal_seconds(self._request.options)
            self._reconciler.writer.prune(plan.removals, plan.whole.inventory, await_seconds=seconds)

        if layers:
            self._report_kept(self._reconciler.reconcile(plan, write, is_part=True).removals)

    def _may_finish(self, plan: _StepPlan) -> bool:
        """A plan goes stale while pods roll, and a new object or a loss can change what later layers need."""
        if not self._task.params.get("may_finish") or self._request.options.wait or self._task.check_mode:
            return False
        only_updates = all(
            change.outcome in ("updated", "unchanged") and not (change.unvalidated or change.recreate)
            for change in plan.whole.changes
        )
        is_plain = not (plan.losses or plan.whole.context.seen.older_version or old_git_tokens(plan.whole.context.seen))
        return only_updates and is_plain and {*plan.work.values()} == {Work.NONE}

    def _still_holds(self, plan: _StepPlan) -> bool:
        return self._may_finish(plan) and is_as_observed(self._run.cluster, plan.whole.context.seen)

    def _first_plan(self, layers: Collection[str]) -> InstancePlan:
        """With the checks and warnings that a run needs only once."""
        cluster, request = self._run.cluster, self._request
        try:
            plan = despite_races(partial(self._plan, layers))
        except Denied as denied:
            require_rights(cluster, request, first_sign=str(denied))
            raise
        if writes := plan.must_write(*layers) or plan.must_prune(*layers):
            require_rights(cluster, request, [*plan.changes, *plan.unwanted])
        for warning in (*request.warnings, *plan.context.warnings):
            self._task.warn(warning)
        for note in (*request.notes, *plan.context.notes):
            self._task.note(note)
        settings, seen = plan.context.settings, plan.context.seen
        check_cluster(self._task, cluster, settings, seen, request.options.skip_checks, writes=writes)
        return plan

    def _require_images(self, plan: _StepPlan) -> None:
        """After every other refusal, since a build takes long, and before the first write."""
        errands = plan.whole.images.errands
        if errands:
            if self._task.check_mode:  # It builds nothing, and its next pass can say which images a real run would.
                self._reconciler.refuse_losses(plan.losses)
            else:
                self._reconciler.submit(plan)
            self._task.result[RESULT_KEY] = asdict(errands)
            raise ErrandsFirst
        self._handover.supplied["platforms"] = self._request.supplied.platforms = errands.platforms

    def _require_dependencies(self, plan: InstancePlan, layer: str, alone: bool) -> None:
        stale = [name for name in LAYERS[layer].depends_on if plan.outdated(name)]
        if not stale:
            return
        first = next(change for change in plan.changes_of(*stale) if change.writes)
        message = (
            f"The layer {layer} depends on {', '.join(stale)}, which is missing or out of date ({first.ref} would be "
            f"{first.outcome}). Run that role first, or the role jr2, which runs them all."
        )
        if not self._task.check_mode:
            raise Failure(message)
        if alone:  # An earlier role of the same play may have been going to write it.
            self._task.warn(message)

    def _write_first(self, plan: _StepPlan) -> None:
        for layer in LAYERS.values():
            layer.before_run(self._run, plan.whole)
        self._write(plan)

    def _write(self, plan: _StepPlan) -> None:
        whole = plan.whole
        if not plan.differs:
            self._reconciler.report.add(plan.changes)
            return
        for name in plan.layers:
            LAYERS[name].before_write(self._run, whole)
            whole.inventory.notes = whole.notes_after(name)
            whole.inventory.notes.pop(TORN_DOWN, None)
            self._reconciler.writer.write(whole.changes_of(name), whole.inventory)
            LAYERS[name].after_write(self._run, whole)

    def _report_kept(self, unwanted: list[Change]) -> None:
        kept = [change for change in unwanted if change.outcome == "kept"]
        self._reconciler.report.add(kept)
        for change in kept:
            self._task.note(f"Kept {change.ref}: {change.reason}.")


def _step_plan(whole: InstancePlan, layers: list[str], work: dict[str, Work]) -> _StepPlan:
    return _StepPlan(
        changes=whole.changes_of(*layers),
        losses=whole.losses_of(FOUNDATION, *layers),
        other_work=whole.must_write(*layers),
        inventory=whole.inventory,
        whole=whole,
        layers=layers,
        work=work,
    )
