"""The `jr2_converge` module: one step of a run, or one layer by itself.

A run is a `plan` step, a step for each layer that has work, and a `finish` step. Each is a task of its own, so what
they share travels in the result's `run`, and each plans again under the lock.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict, dataclass, field

from .._core.errors import Failure
from .._core.task import Task
from .._kube.apply.lock import Lock, new_holder
from .._kube.apply.plan import Change
from .._kube.apply.report import Report, describe, tally
from .._kube.apply.writer import Writer, despite_races, stage
from .._kube.client.cluster import Cluster, concurrently
from .._kube.objects import Object, secret_data
from .._kube.waiting import Waiter
from .guards.cluster import check_cluster
from .guards.forgotten_variables import old_git_tokens
from .guards.rights import require_rights
from .images.errands import RESULT_KEY, ErrandsFirst
from .inputs.git_rules import deploy_key_names
from .live.belongings import spare_what_workloads_mount
from .live.observation import inventory_ref, local_ref, owner_name
from .steps import preflight, publishing, rollout
from .steps.layers import FOUNDATION, LAYERS
from .steps.planning import InstancePlan, InstanceRequest, make_plan
from .upstream import release

TORN_DOWN = "tornDown"


@dataclass
class Run:
    holder: str = field(default_factory=new_holder)
    locked: bool = False
    pending: list[str] = field(default_factory=list)
    # Only these are pruned, so a layer that was skipped by its tag loses nothing.
    prunable: list[str] = field(default_factory=list)
    changed: bool = False
    # What the first step learnt of the Sandbox images, so that no other asks or builds again.
    supplied: Object = field(default_factory=dict)
    # What the last step returns.
    summary: Object = field(
        default_factory=lambda: {
            "changes": [],
            "skipped_steps": [],
            "deploy_keys": {},
            "assembly": None,
            "built_images": [],
        }
    )


def converge(task: Task) -> None:
    step, handed = task.params["step"], task.params["run"]
    if step == "finish" and not handed:
        return
    run = Run(**handed) if handed and step != "plan" else Run()
    last = step == "finish" or not (handed or step == "plan")
    if step != "finish" or run.locked or run.prunable:
        controller = task.params["controller"]
        task.hide(controller.get("hidden", []))
        request = InstanceRequest.read(task.params["variables"], {"supplied": run.supplied, **controller})
        run.supplied, run.summary["built_images"] = asdict(request.supplied), request.supplied.built
        run.summary["instance"] = request.settings.instance.name
        with request.options.connect(task) as cluster:
            last = _Step(task, cluster, request, run).perform(step, last)
    run.changed = run.changed or task.result["changed"]
    run.summary["changes"] += [each for each in task.result.get("objects", []) if each["outcome"] != "unchanged"]
    run.summary.setdefault("server", task.result.get("server"))
    if not last:
        task.result["run"] = asdict(run)
        return
    changes = run.summary["changes"]
    task.result.update(run.summary, any_changed=run.changed, msg=tally(changes) if changes else "No object changed.")


class _Step:
    def __init__(self, task: Task, cluster: Cluster, request: InstanceRequest, run: Run) -> None:
        self._task, self._cluster, self._request, self._run = task, cluster, request, run
        self._options, self._instance = request.options, request.settings.instance
        self._lock = Lock(cluster, inventory_ref(self._instance.namespace), run.holder)
        self._report = Report(task)
        self._writer = Writer(task, cluster, self._lock, self._report, request.options.timeout)
        for value in request.secret_values():
            cluster.client.redactor.learn(value)

    def perform(self, step: str, last: bool) -> bool:
        """Returns whether the run is over, as it is after a plan that leaves nothing to do."""
        over = True
        try:
            if self._run.locked:
                self._take_lock()
            if step == "plan":
                self._plan_all()
                last = not self._run.pending
            elif step != "finish":
                self._converge_layer(step, alone=last)
            if last:
                self._prune()
            over = last
        finally:
            self._run.locked = self._lock.held and not over
            if self._lock.held:
                (self._lock.release if over else self._lock.hand_on)()
        self._task.result["msg"] = self._report.summary()
        return last

    def _plan_all(self) -> None:
        plan = self._first_plan(LAYERS)
        self._require_images(plan)
        layers = [name for name in LAYERS if name != FOUNDATION]
        settled = concurrently(lambda name: self._is_settled(plan, name), layers)
        self._run.pending = [name for name, done in zip(layers, settled, strict=True) if not done]
        self._report.add(change for change in plan.changes if change.layer not in (FOUNDATION, *self._run.pending))
        self._report_kept(plan.leftovers_of(*(name for name in layers if name not in self._run.pending)))
        planned = self._task.result["plan"] = [describe(c) for c in (*plan.changes, *plan.leftovers) if c.writes]
        where = f"{self._instance.name} on {self._cluster.client.access.server}"
        self._task.progress(f"Plan for {where}: {tally(planned) if planned else 'no object changes'}")
        # An old Orchestrator needs its git tokens until the moment that it is replaced.
        if not old_git_tokens(plan.context.seen):
            self._write(plan, [FOUNDATION], [FOUNDATION])
        if plan.must_write(*layers) and not self._task.check_mode:
            self._take_lock()

    def _is_settled(self, plan: InstancePlan, layer: str) -> bool:
        """Whether a layer has nothing to write, prune, wait for or do."""
        if plan.must_write(layer) or plan.must_prune(layer):
            return False
        if layer == "provider_preflight":
            return not preflight.is_due(plan.context) or self._skipped_for_want_of_pods(layer)
        if layer == "assembly":
            return self._assembly_is_settled(plan)
        if self._task.check_mode or not self._options.wait:
            return True
        waiter = Waiter(self._task, self._cluster)
        return all(rollout.is_rolled_out(waiter, each) for each in rollout.workloads(plan.changes_of(layer)).values())

    def _converge_layer(self, layer: str, alone: bool) -> None:
        scope = (FOUNDATION, *LAYERS[layer].depends_on, layer)
        plan = self._first_plan(scope) if alone else self._plan(scope)
        if alone:
            self._warn_of_unchecked_keys(plan, layer)
        self._require_dependencies(plan, layer, alone)
        if alone and layer == "orchestrator":
            self._require_images(plan)
        with_foundation = layer == "orchestrator" if old_git_tokens(plan.context.seen) else alone
        plan = self._write(plan, scope, [FOUNDATION, layer] if with_foundation else [layer])
        self._run.prunable += [layer] if plan.must_prune(layer) else []
        self._report_kept(plan.leftovers_of(layer) if layer not in self._run.prunable else [])
        if layer == "provider_preflight":
            self._preflight(plan)
        elif layer == "assembly":
            self._publish(plan)
        elif self._options.wait and not self._task.check_mode:
            self._await(plan, layer)

    def _plan(self, layers: Collection[str]) -> InstancePlan:
        return despite_races(lambda: make_plan(self._cluster, self._request, layers))

    def _first_plan(self, layers: Collection[str]) -> InstancePlan:
        """With the checks and warnings that a run needs only once."""
        try:
            plan = self._plan(layers)
        except Failure as failure:
            if "forbidden" in str(failure):
                require_rights(self._cluster, self._request, first_sign=str(failure))
            raise
        if plan.must_write(*layers) or plan.must_prune(*layers):
            require_rights(self._cluster, self._request, [*plan.changes, *plan.leftovers])
        for warning in (*self._request.warnings, *plan.context.warnings):
            self._task.warn(warning)
        for note in (*self._request.notes, *plan.context.notes):
            self._task.note(note)
        check_cluster(self._task, self._cluster, plan.context.settings, plan.context.seen, self._options.skip_checks)
        return plan

    def _require_images(self, plan: InstancePlan) -> None:
        """After every other refusal, since a build takes long, and before the first write."""
        if plan.images.errands:
            self._task.result[RESULT_KEY] = asdict(plan.images.errands)
            raise ErrandsFirst
        self._run.supplied["platforms"] = self._request.supplied.platforms = plan.images.errands.platforms

    def _warn_of_unchecked_keys(self, plan: InstancePlan, layer: str) -> None:
        if layer == "orchestrator" and self._options.wait and plan.outdated(layer) and preflight.is_due(plan.context):
            self._task.warn("These keys and models have not passed the role provider_preflight.")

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

    def _take_lock(self) -> None:
        if not self._lock.held:
            name = self._instance.name
            self._writer.ensure_namespace(
                self._instance.namespace, owner_name(name), {release.INSTANCE_LABEL: name}, FOUNDATION
            )
            self._lock.acquire(self._options.timeout, self._task.progress)

    def _write(self, first: InstancePlan, scope: Collection[str], layers: list[str]) -> InstancePlan:
        """Returns the plan that was carried out."""
        if self._task.check_mode or not first.must_write(*layers):
            self._report.add(first.changes_of(*layers))
            self._task.result["changed"] |= first.must_write(*layers)
            return first
        unspoiled = [first] if self._lock.held else []
        self._take_lock()

        def attempt() -> InstancePlan:
            plan = unspoiled.pop() if unspoiled else make_plan(self._cluster, self._request, scope)
            inventory = plan.context.seen.inventory
            if any(change.unvalidated for change in plan.changes_of(*layers)):
                self._writer.write([change for change in plan.changes_of(*layers) if stage(change) == 0], inventory)
                plan = make_plan(self._cluster, self._request, scope)
            for layer in layers:
                self._require_dependencies(plan, layer, alone=False)
                self._write_layer(plan, layer)
            return plan

        return despite_races(attempt)

    def _write_layer(self, plan: InstancePlan, layer: str) -> None:
        changes, inventory = plan.changes_of(layer), plan.context.seen.inventory
        if layer == "orchestrator" and plan.images.unbuilt:
            raise Failure(f"{', '.join(plan.images.unbuilt)} changed during the run, and is not built. Run again.")
        inventory.notes = plan.notes_after(layer)
        inventory.notes.pop(TORN_DOWN, None)
        if layer == "instance_harness" and changes:
            # Before 0.5 it was a Deployment, whose pods would share the Service with the new one.
            old = [change for change in plan.leftovers_of(layer) if change.ref.is_a("Deployment") and change.writes]
            self._writer.remove(old, await_seconds=release.REMOVAL_SECONDS if self._options.wait else None)
        deploy_keys = {local_ref(self._instance, "Secret", name) for name in deploy_key_names(self._request.settings)}
        new_keys = [change for change in changes if change.ref in deploy_keys and change.writes]
        self._writer.write(changes, inventory)
        for change in new_keys:
            public = self._run.summary["deploy_keys"][change.ref.name] = (
                secret_data(change.live)["identity.pub"].decode().strip()
            )
            self._task.note(f"Made the deploy key in {change.ref}. Give its public half to your git host: {public}")

    def _await(self, plan: InstancePlan, layer: str) -> None:
        def unblock(pod: Object) -> None:
            self._take_lock()
            self._writer.unblock(pod, layer)

        since = self._cluster.client.now() if self._run.changed or self._task.result["changed"] else 0
        waiter = Waiter(self._task, self._cluster, since=since, unblock=unblock, tick=self._lock.check)
        for workload in rollout.workloads(plan.changes_of(layer)).values():
            rollout.await_rollout(waiter, workload, self._options.timeout)
        self._task.result["readiness"] = waiter.results()

    def _skipped_for_want_of_pods(self, step: str) -> bool:
        if not self._options.wait:
            self._run.summary["skipped_steps"].append(step)
            self._task.note(f"Skipped {step}: it needs a running pod, and agentinfra_wait is off.")
        return not self._options.wait

    def _preflight(self, plan: InstancePlan) -> None:
        if not preflight.is_due(plan.context) or self._skipped_for_want_of_pods("provider_preflight"):
            return
        if self._task.check_mode:
            self._task.result["changed"] = True
            self._task.note("The provider preflight would run.")
            return
        if not self._lock.held:
            self._take_lock()
            plan = self._plan([FOUNDATION])
        if preflight.is_due(plan.context):
            preflight.run_preflight(plan.context, self._writer)

    def _assembly_is_settled(self, plan: InstancePlan) -> bool:
        assembly = self._request.assembly
        if assembly is None:
            self._task.note("No Assembly was published, since neither jr2_instance_path nor jr2_assembly is set.")
            return True
        if self._skipped_for_want_of_pods("assembly"):
            return True
        if plan.outdated("orchestrator") and not self._task.check_mode:
            return False
        try:
            current = publishing.current_if_same(
                publishing.Orchestrator(self._cluster, self._instance.namespace).state(), assembly
            )
        except Failure:  # The layer's own step waits for it, and reports what it finds.
            return False
        if current:
            self._run.summary["assembly"] = publishing.summary(current, "unchanged")
        return bool(current)

    def _publish(self, plan: InstancePlan) -> None:
        assembly = self._request.assembly
        if self._assembly_is_settled(plan) or assembly is None:
            return
        if self._task.check_mode:
            outcome = publishing.summary(assembly, "published")
            self._task.note(f"The Assembly {assembly['hash']} would be published.")
        else:
            self._take_lock()
            outcome = publishing.publish(plan.context, self._writer, assembly)
            self._task.note(
                f"The Assembly {outcome['hash']} is current, with the Workflows: {', '.join(outcome['workflows'])}."
            )
        self._run.summary["assembly"] = outcome
        self._task.result["changed"] |= outcome["outcome"] == "published"

    def _report_kept(self, leftovers: list[Change]) -> None:
        kept = [change for change in leftovers if change.outcome == "kept"]
        self._report.add(kept)
        for change in kept:
            self._task.note(f"Kept {change.ref}: {change.reason}.")

    def _prune(self) -> None:
        layers = self._run.prunable
        if not layers:
            return
        if not self._task.check_mode:
            self._take_lock()
        plan = self._plan(layers)
        if not self._task.check_mode:
            spare_what_workloads_mount(plan.context.seen, plan.leftovers)
        self._report_kept(plan.leftovers)
        if self._task.check_mode:
            self._report.add(change for change in plan.leftovers if change.live)
            self._task.result["changed"] = True
            return
        self._writer.remove(plan.leftovers, await_seconds=release.REMOVAL_SECONDS if self._options.wait else None)
        inventory = plan.context.seen.inventory
        for change in plan.leftovers:
            if not change.postponed:
                inventory.entries.pop(change.ref, None)
        self._writer.save(inventory)
