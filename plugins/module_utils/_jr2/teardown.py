"""The `jr2_teardown` module: remove an Instance, and perhaps what all Instances share."""

from __future__ import annotations

from collections.abc import Iterator

from .._core.errors import Failure
from .._core.task import Task
from .._kube.apply.inventory import Inventory
from .._kube.apply.lock import Lock, new_holder
from .._kube.apply.plan import Change
from .._kube.apply.prune import plan_removal
from .._kube.apply.report import Report
from .._kube.apply.writer import CREATED_BY, Writer
from .._kube.client.cluster import Cluster
from .._kube.objects import Object, Ref, annotations_of, dig, is_terminating, labels_of, skeleton
from .._kube.run_options import PARTS, RunOptions
from .converge import TORN_DOWN
from .inputs.settings import Instance
from .inputs.variables import read_identity, read_instance, read_version
from .live.belongings import DATA_AND_KEYS, belongings
from .live.observation import CLASSES, Observation, inventory_ref, local_ref, observe, owner_name, owner_of
from .live.sandboxes import sandbox_names
from .render.foundation import MANAGER, default_account
from .steps import preflight
from .steps.layers import FOUNDATION
from .upstream import release
from .upstream.kit import Kit


def teardown(task: Task) -> None:
    variables, controller = read_identity(task), task.params["controller"]
    options = RunOptions.read(variables)
    instance = read_instance(variables) if "jr2" in options.teardown else None
    if instance is None:
        read_version(variables)
    if not options.teardown:
        variables["agentinfra_teardown"].complain(f"is required: a list of any of {', '.join(PARTS)}")
    force = variables["jr2_force_teardown"].flag()
    variables.finish()
    task.result.update(parts=list(options.teardown), instance=instance.name if instance else "")
    shared = Kit(**controller["kit"]).operator_objects() if "operator" in options.teardown else None
    with options.connect(task) as cluster:
        lock = Lock(
            cluster, inventory_ref(instance.namespace if instance else release.OPERATOR_NAMESPACE), new_holder()
        )
        writer = Writer(task, cluster, lock, Report(task), options.timeout)
        if instance:
            _InstanceRemoval(writer, instance, options, force).run()
        if shared is not None:
            _carry_out(writer, options, list(_plan_shared(task, cluster, shared, instance)))
    kept = task.result["kept"] = [entry for entry in task.result["objects"] if entry["outcome"] == "kept"]
    for entry in kept:
        task.note(
            f"Kept {Ref(entry['api_version'], entry['kind'], entry['name'], entry['namespace'])}: {entry['reason']}."
        )
    task.result["msg"] = writer.report.summary()


def _carry_out(writer: Writer, options: RunOptions, changes: list[Change]) -> None:
    if writer.task.check_mode:
        writer.report.add(change for change in changes if change.live)
    else:
        writer.remove(changes, await_seconds=release.REMOVAL_SECONDS if options.wait else None)


class _InstanceRemoval:
    def __init__(self, writer: Writer, instance: Instance, options: RunOptions, force: bool) -> None:
        self._writer, self._cluster, self._instance = writer, writer.cluster, instance
        self._options, self._force = options, force
        self._writing = not writer.task.check_mode

    def run(self) -> None:
        seen = self._observe()
        if release.INSTANCE_LABEL not in labels_of(seen.namespace) and not belongings(seen):
            self._writer.task.note(f"There is no jr2 Instance in the namespace {self._instance.namespace}.")
            return
        if is_terminating(seen.namespace):
            self._writer.task.note(f"The namespace {self._instance.namespace} is already being deleted.")
            return
        changes = [*self._plan_run_time(seen), *self._plan_objects(seen)]
        done = not self._options.purge and not any(c.writes for c in changes) and TORN_DOWN in seen.inventory.notes
        if self._writing and not done:
            self._writer.lock.acquire(self._options.timeout, self._writer.task.progress)
            try:
                seen = self._observe()
                self._remove(seen)
            finally:
                self._writer.lock.release()
        else:
            self._writer.report.add(change for change in changes if change.live)
            self._writer.task.result["changed"] = not done
        _carry_out(self._writer, self._options, list(self._plan_namespace(seen)))

    def _observe(self) -> Observation:
        seen = observe(self._cluster, self._instance, [local_ref(self._instance, "ServiceAccount", "default")])
        if problem := seen.namespace_problem():
            raise Failure(problem)
        if (running := sandbox_names(seen)) and not self._force:
            raise Failure(
                f"Nothing was removed, because Sandboxes are running: {', '.join(running)}. "
                "Let their runs end, or set jr2_force_teardown, which deletes them with their work."
            )
        return seen

    def _plan_run_time(self, seen: Observation) -> list[Change]:
        repos = self._cluster.find(release.SANDBOX_API, "Repo", self._instance.namespace) if self._options.purge else []
        return [Change(Ref.of(body), "deleted", live=body) for body in (*seen.sandboxes, *seen.sandbox_pods, *repos)]

    def _plan_objects(self, seen: Observation) -> Iterator[Change]:
        for ref, entry in belongings(seen).items():
            change = plan_removal(ref, entry, seen.objects.get(ref), owner_of(self._instance), with_data=True)
            if change.writes and ref.name in DATA_AND_KEYS and not self._options.purge:
                change.outcome, change.postponed = "kept", True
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

    def _remove(self, seen: Observation) -> None:
        changes, inventory = list(self._plan_objects(seen)), seen.inventory
        if not self._options.purge:
            self._spare_conversations(seen)
        # The Orchestrator goes first, or it would replace the Sandboxes.
        orchestrator = [
            change for change in changes if change.ref.is_a("Deployment") and change.ref.name == release.ORCHESTRATOR
        ]
        for batch in (
            orchestrator,
            self._plan_run_time(seen),
            [change for change in changes if change not in orchestrator],
        ):
            _carry_out(self._writer, self._options, batch)
        for item in default_account(seen, ()):
            self._cluster.apply(item.body, manager=item.manager)
        if self._options.purge:
            self._leave_namespace(seen)
            return
        kept = {change.ref for change in changes if change.postponed}
        inventory.entries = {ref: entry for ref, entry in inventory.entries.items() if ref in kept}
        inventory.notes.pop(preflight.NOTE, None)
        inventory.notes[TORN_DOWN] = "true"
        self._writer.save(inventory)

    def _spare_conversations(self, seen: Observation) -> None:
        """The StatefulSet owns its claim, so deleting it would take the claim along."""
        harness = local_ref(self._instance, "StatefulSet", release.HARNESS)
        if seen.objects.get(harness):
            policy = {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain"}}
            generation = self._cluster.patch(harness, {"spec": policy})["metadata"]["generation"]
            # Until its controller has seen this, it would put the reference back.
            self._writer.poll(
                f"{harness} to let go of its claim",
                lambda: (dig(self._cluster.get(harness), "status", "observedGeneration") or 0) >= generation,
            )
        claim = local_ref(self._instance, "PersistentVolumeClaim", release.HARNESS_CLAIM)
        if seen.objects.get(harness) and dig(self._cluster.get(claim), "metadata", "ownerReferences"):
            self._cluster.patch(claim, {"metadata": {"ownerReferences": None}})

    def _leave_namespace(self, seen: Observation) -> None:
        if seen.inventory.live:
            self._cluster.delete(seen.inventory.live)
        if seen.namespace and not self._made_namespace(seen):
            ref = Ref.of(seen.namespace)
            self._cluster.apply(skeleton(ref), manager=MANAGER)
            self._cluster.patch(ref, {"metadata": {"labels": {release.INSTANCE_LABEL: None}}})
        self._writer.task.result["changed"] = True


def _plan_shared(task: Task, cluster: Cluster, manifest: list[Object], leaving: Instance | None) -> Iterator[Change]:
    users = [name for name in _instances(cluster) if not (leaving and name == leaving.namespace)]
    if users:
        task.warn(f"The operator stays, because there are Instances in these namespaces: {', '.join(users)}.")
    for ref, live in cluster.get_many([*map(Ref.of, manifest), *CLASSES.values()]).items():
        if live and users:
            yield Change(ref, "kept", "operator", live, reason="other Instances use it")
        elif live and ref.is_a("Namespace") and CREATED_BY not in annotations_of(live):
            yield Change(ref, "kept", "operator", live, reason="this collection did not make it")
        elif live:
            yield Change(ref, "deleted", "operator", live)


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
