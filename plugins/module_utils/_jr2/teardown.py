"""The `jr2_teardown` module: remove an Instance, and perhaps what all Instances share."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from .._core.errors import Failure, TimedOut, refuse
from .._core.poll import poll
from .._core.results import Kept
from .._core.scope import read_parts
from .._core.task import Task
from .._kube.apply.inventory import Inventory
from .._kube.apply.outline import Outline
from .._kube.apply.ownership import CREATED_BY
from .._kube.apply.plan import Change, Wanted
from .._kube.apply.prune import plan_removal
from .._kube.apply.reconciler import Home, Plan, Reconciler
from .._kube.apply.report import Report
from .._kube.client.cluster import Cluster
from .._kube.client.http import Forbidden, NotFound
from .._kube.evidence import naming_stuck_pods
from .._kube.objects import Object, Ref, annotations_of, is_terminating, labels_of, namespace_ref, skeleton
from .._kube.rights import Right, missing_rights, rights_to_write
from .._kube.run_options import RunOptions
from .guards import losses
from .guards.losses import key_secrets
from .inputs.settings import Instance
from .inputs.variables import read_identity, read_instance, read_version
from .live.belongings import DATA_AND_KEYS, belongings, record_conversations
from .live.home import FOUNDATION, home_of
from .live.observation import CLASSES, TORN_DOWN, Observation, inventory_ref, local_ref, observe, owner_name, owner_of
from .live.restore_note import forget_restore
from .live.sandboxes import sandbox_names
from .render.foundation import MANAGER, default_account
from .steps import preflight
from .steps.rollout import removal_seconds
from .upstream import release
from .upstream.kit import Kit

# The operator's own namespace may be gone while its definitions are not, and some clusters close kube-system.
_SHARED_HOME = Home(Ref("v1", "ConfigMap", "agentinfra.jr2-operator", "default"), "jr2's operator")


def teardown(task: Task) -> None:
    variables, controller = read_identity(task), task.params["controller"]
    options, parts = RunOptions.read(variables), read_parts(variables, "agentinfra_teardown")
    instance = read_instance(variables) if "jr2" in parts else None
    if instance is None:
        read_version(variables)
    force = variables["jr2_force_teardown"].flag()
    variables.finish()
    task.result.update(parts=parts, instance=instance.name if instance else "")
    shared = Kit(**controller["kit"]).operator_objects() if "operator" in parts else None
    with options.connect(task) as cluster:
        owners = [*([owner_name(instance.name)] if instance else []), *([] if shared is None else [_SHARED_HOME.owner])]
        report, review = Report(task), options.review(task, cluster, f"the teardown of {' and '.join(owners)}")
        reconciler = partial(options.reconciler, task, cluster, report=report, review=review)
        # Whatever stops that must do so before the Instance goes.
        afterwards = Plan() if shared is None else _plan_shared(task, cluster, shared, instance, options.wait)
        _require_rights(cluster, afterwards)
        if instance:
            with reconciler(home_of(instance), key_secrets(instance)) as held:
                _InstanceRemoval(held, instance, options, force, afterwards).run()
        if shared is not None:
            with reconciler(_SHARED_HOME, {}) as held:
                held.reconcile(
                    lambda: _plan_shared(task, cluster, shared, instance, options.wait),
                    lambda plan: held.writer.remove(plan.removals, await_seconds=removal_seconds(options)),
                    is_part=True,
                )
                held.clear_lock()
    kept = [
        Kept(str(Ref(entry["api_version"], entry["kind"], entry["name"], entry["namespace"])), entry["reason"], entry)
        for entry in task.result["objects"]
        if entry["outcome"] == "kept"
    ]
    for each in kept:
        task.note(f"{each}.")
    task.result.update(kept=[each.as_result() for each in kept], msg=report.summary())


@dataclass(kw_only=True)
class _RemovalPlan(Plan):
    seen: Observation
    # The removal of the operator, which is approved with the Instance's.
    afterwards: Plan
    run_time: list[Change] = field(default_factory=list)
    objects: list[Change] = field(default_factory=list)
    namespace: list[Change] = field(default_factory=list)

    def outline(self) -> Outline:
        outline = super().outline()
        outline.changes += self.afterwards.removals
        outline.losses += self.afterwards.losses
        return outline


class _InstanceRemoval:
    def __init__(
        self, reconciler: Reconciler, instance: Instance, options: RunOptions, force: bool, afterwards: Plan
    ) -> None:
        self._afterwards = afterwards
        self._reconciler, self._writer, self._cluster = reconciler, reconciler.writer, reconciler.cluster
        self._task, self._instance, self._options, self._force = reconciler.task, instance, options, force

    def run(self) -> None:
        plan = self._reconcile()
        if plan.seen.namespace and not (plan.seen.inventory.live or is_terminating(plan.seen.namespace)):
            self._reconciler.clear_lock()
        # The Lease goes with the namespace. By then nobody can take it, or write there.
        self._reconciler.unlock()
        going = [change for change in plan.namespace if change.writes and change.live]
        if going and self._options.wait and not self._task.check_mode:
            ref, seconds = going[0].ref, self._options.timeout or release.REMOVAL_SECONDS

            def pending() -> str:
                return f"Waiting for {ref} to go" if is_terminating(self._cluster.get(ref)) else ""

            with naming_stuck_pods(self._cluster, skeleton(ref)):
                if poll(pending, seconds, self._task.progress, self._task.require_playbook):
                    raise TimedOut(f"Gave up after {seconds} s of waiting for {ref} to go. It is safe to run again.")

    def _reconcile(self) -> _RemovalPlan:
        try:
            return self._reconciler.reconcile(self._plan, self._remove)
        except (Forbidden, NotFound):
            # No Lease can be made in a namespace that another run has purged meanwhile.
            if not self._namespace_is_going():
                raise
            return self._reconciler.reconcile(self._plan, self._remove, is_part=True)

    def _namespace_is_going(self) -> bool:
        try:
            live = self._cluster.get(namespace_ref(self._instance.namespace))
        except Forbidden:
            return False
        return live is None or is_terminating(live)

    def _plan(self) -> _RemovalPlan:
        seen = observe(self._cluster, self._instance, [local_ref(self._instance, "ServiceAccount", "default")])
        if problem := seen.namespace_problem():
            raise Failure(problem)
        if (running := sandbox_names(seen)) and not self._force:
            raise Failure(
                f"Nothing was removed, because Sandboxes are running: {', '.join(running)}. "
                "Let their runs end, or set jr2_force_teardown, which deletes them with their work."
            )
        plan = _RemovalPlan(seen=seen, afterwards=self._afterwards)
        if release.INSTANCE_LABEL not in labels_of(seen.namespace) and not belongings(seen):
            self._task.note(f"There is no jr2 Instance in the namespace {self._instance.namespace}.")
            return plan
        if is_terminating(seen.namespace):
            self._task.note(f"The namespace {self._instance.namespace} is already being deleted.")
            return plan
        plan.run_time, plan.objects = self._plan_run_time(seen), list(self._plan_objects(seen))
        plan.namespace = list(self._plan_namespace(seen))
        plan.removals = [*plan.run_time, *plan.objects, *plan.namespace]
        plan.other_work = self._options.purge or TORN_DOWN not in seen.inventory.notes
        plan.losses = [*losses.of_forced_teardown(seen), *losses.of_purge(plan.removals)]
        if plan.differs and not self._options.purge:
            for claim in (release.STATE_CLAIM, release.HARNESS_CLAIM):
                plan.losses += losses.of_claim_being_deleted(seen, claim)
        return plan

    def _plan_run_time(self, seen: Observation) -> list[Change]:
        repos = self._cluster.find(release.SANDBOX_API, "Repo", self._instance.namespace) if self._options.purge else []
        return [Change(Ref.of(body), "deleted", live=body) for body in (*seen.sandboxes, *seen.sandbox_pods, *repos)]

    def _plan_objects(self, seen: Observation) -> Iterator[Change]:
        for ref, entry in belongings(seen).items():
            change = plan_removal(ref, entry, seen.objects.get(ref), owner_of(self._instance), with_data=True)
            # One that is missing stays on record too, or the next converge would replace it in silence.
            change.postponed = ref.name in DATA_AND_KEYS and not self._options.purge
            if change.writes and change.postponed:
                change.outcome = "kept"
                change.reason = "site.yml resumes the Instance from it; agentinfra_purge deletes it"
            yield change

    def _plan_namespace(self, seen: Observation) -> Iterator[Change]:
        if seen.namespace:
            change = Change(Ref.of(seen.namespace), "kept", FOUNDATION, seen.namespace)
            if not self._options.purge:
                change.reason = "it holds the Instance's data and keys"
            elif self._made_namespace(seen):
                change.outcome = "deleted"
            else:
                change.reason = "this collection did not make it"
            yield change

    def _made_namespace(self, seen: Observation) -> bool:
        return annotations_of(seen.namespace).get(CREATED_BY) == owner_name(self._instance.name)

    def _remove(self, plan: _RemovalPlan) -> None:
        seen, seconds = plan.seen, removal_seconds(self._options)
        if not self._options.purge:
            record_conversations(seen)
            forget_restore(seen.inventory)
        # The Orchestrator goes first, or it would replace the Sandboxes.
        orchestrator = local_ref(self._instance, "Deployment", release.ORCHESTRATOR)
        for batch in (
            [change for change in plan.objects if change.ref == orchestrator],
            plan.run_time,
            [change for change in plan.objects if change.ref != orchestrator],
        ):
            self._writer.prune(batch, seen.inventory, await_seconds=seconds)
        for item in default_account(seen, ()):
            self._writer.put(item, seen.objects[item.ref])
        if self._options.purge:
            self._leave_namespace(seen)
        else:
            seen.inventory.notes.pop(preflight.NOTE, None)
            seen.inventory.notes[TORN_DOWN] = "true"
            self._writer.save(seen.inventory)
        self._writer.remove(plan.namespace)

    def _leave_namespace(self, seen: Observation) -> None:
        if seen.inventory.live:
            self._writer.delete(seen.inventory.live)
        if seen.namespace and not self._made_namespace(seen):
            released = Wanted(skeleton(Ref.of(seen.namespace)), shared=True, partial_manager=MANAGER)
            live = self._writer.put(released, seen.namespace)
            self._writer.patch(live, {"metadata": {"labels": {release.INSTANCE_LABEL: None}}})
        self._task.result["changed"] = True


def _plan_shared(task: Task, cluster: Cluster, manifest: list[Object], leaving: Instance | None, waits: bool) -> Plan:
    users = [name for name in _instances(cluster) if not (leaving and name == leaving.namespace)]
    if users:
        task.warn(f"The operator stays, because there are Instances in these namespaces: {', '.join(users)}.")
    removals = []
    for ref, live in cluster.get_many([*map(Ref.of, manifest), *CLASSES.values()]).items():
        if live and users:
            removals.append(Change(ref, "kept", "operator", live, reason="other Instances use it"))
        elif live and ref.is_a("Namespace") and CREATED_BY not in annotations_of(live):
            removals.append(Change(ref, "kept", "operator", live, reason="this collection did not make it"))
        elif live and is_terminating(live) and not waits:
            removals.append(Change(ref, "unchanged", "operator", live, reason="it is already being deleted"))
        elif live:
            removals.append(Change(ref, "deleted", "operator", live))
    return Plan(removals=removals, losses=list(losses.of_operator(removals)))


def _require_rights(cluster: Cluster, shared: Plan) -> None:
    if shared.differs:
        home = _SHARED_HOME.record.namespace
        lock = [Right(verb, "coordination.k8s.io", "leases", home) for verb in ("get", "create", "update", "delete")]
        lacking = missing_rights(cluster, [*lock, *rights_to_write(cluster, shared.removals)])
        refuse("The credential lacks these rights, so nothing was changed:", lacking)


def _instances(cluster: Cluster) -> Iterator[str]:
    """One that was torn down needs no operator until it is resumed, and then installs one."""
    for namespace in cluster.find("v1", "Namespace", labels=release.INSTANCE_LABEL):
        name, owner = namespace["metadata"]["name"], owner_name(labels_of(namespace)[release.INSTANCE_LABEL])
        if is_terminating(namespace):
            continue
        # jr2 up can have resumed it without a word in our inventory.
        running = cluster.get(Ref("apps/v1", "Deployment", release.ORCHESTRATOR, name))
        if running or TORN_DOWN not in Inventory.read(cluster, inventory_ref(name), owner).notes:
            yield name
