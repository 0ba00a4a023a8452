"""The `jr2_restore` module: put a backup's keys and volumes back, and leave it to site.yml to start the Instance."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from .._archive.reader import Archive
from .._archive.request import RestoreRequest
from .._core.errors import refuse, some
from .._core.task import Task
from .._kube.apply.plan import Change, refuse_problems
from .._kube.apply.planner import plan_objects
from .._kube.apply.prune import plan_removal
from .._kube.apply.reconciler import Plan, Reconciler
from .._kube.client.pod_exec import write_to_pod
from .._kube.objects import Object, Ref, dig, is_terminating
from .._kube.rights import Right, missing_rights, rights_to_write
from .._kube.run_options import RunOptions
from .guards import restore as guards
from .guards.losses import key_secrets
from .guards.losses_of_restore import of_restore, on_resuming
from .inputs.restore import RestoreSettings
from .inputs.variables import read_identity
from .live.belongings import DATA_AND_KEYS, belongings
from .live.home import home_of
from .live.observation import HARNESS_BY_FLAG, TORN_DOWN, Observation, local_ref, observe, owner_of
from .live.restore_note import RestoreNote
from .live.saved_instance import RECORD, SavedInstance
from .render import restored, volume_pod
from .steps import volume_access, volume_commands
from .upstream import release
from .upstream.volumes import VOLUMES, Volume


def restore(task: Task) -> None:
    variables = read_identity(task)
    options, settings = RunOptions.read(variables), RestoreSettings.read(variables)
    request = RestoreRequest.read(variables)
    variables.finish()
    instance, home = settings.instance, home_of(settings.instance)
    task.result["instance"] = instance.name
    with request.open(task, "jr2") as archive:
        saved = SavedInstance.read(archive.record(RECORD))
        refuse("The backup is of another Instance, so nothing was changed:", guards.other_identity(instance, saved))
        with options.connect(task) as cluster:
            review = options.review(task, cluster, f"the restore of {home.owner}")
            with options.reconciler(task, cluster, home, key_secrets(instance), review=review) as reconciler:
                restorer = _Restorer(reconciler, settings, options, archive, saved)
                plan = reconciler.reconcile(restorer.plan, restorer.write)
        outcome = (
            "has been restored already" if plan.is_idle else "would be restored" if task.check_mode else "is restored"
        )
        message = f"The jr2 Instance {instance.name} {outcome} from the backup of {archive.created}."
        task.result.update(backup={"id": archive.id, "created": archive.created}, deeds=plan.deeds, msg=message)
    task.result["missing"] = [{"kind": ref.kind, "name": ref.name} for ref in plan.missing]
    if plan.missing:
        names = some((f"{ref.kind} {ref.name}" for ref in plan.missing), 30)
        task.warn(
            f"The namespace lacks these, which are your own and in no backup. Make them before site.yml: {names}."
        )
    task.note(f"{message} Next, site.yml starts it. If the original still runs elsewhere, stop that first.")


@dataclass(kw_only=True)
class _RestorePlan(Plan):
    seen: Observation
    # The user's own Secrets and ConfigMaps that are not there.
    missing: list[Ref]
    # The pod that fills each volume.
    pods: dict[Volume, Object] = field(default_factory=dict)
    note: RestoreNote = field(default_factory=RestoreNote)


class _Restorer:
    def __init__(
        self,
        reconciler: Reconciler,
        settings: RestoreSettings,
        options: RunOptions,
        archive: Archive,
        saved: SavedInstance,
    ) -> None:
        self._reconciler, self._writer, self._cluster = reconciler, reconciler.writer, reconciler.cluster
        self._settings, self._instance, self._archive, self._saved = settings, settings.instance, archive, saved
        self._owner = owner_of(settings.instance, options.adopt)

    def plan(self) -> _RestorePlan:
        seen, theirs = self._observe()
        heading = "The backup cannot be restored here, so nothing was changed:"
        refuse(heading, guards.unfit_namespace(seen, self._settings))
        plan = _RestorePlan(seen=seen, missing=[ref for ref in theirs if not seen.objects.get(ref)])
        wanted = restored.render(seen, self._settings, self._saved)
        changes = plan_objects(self._cluster, wanted, seen.objects, self._owner, seen.inventory.uids)
        if self._is_done(seen, changes):
            return plan
        plan.changes, plan.removals, plan.other_work = changes, list(self._plan_stops(seen)), True
        for volume in restored.volumes_to_fill(seen, self._saved):
            plan.pods[volume] = volume_pod.render(seen, volume, self._settings.pods, secrets.token_hex(3))
            plan.deeds.append(self._deed(volume))
        self._require_rights(plan)
        refuse_problems(changes)
        refuse(heading, filter(None, self._problems(plan)))
        losses = of_restore(seen, changes, self._archive.id, self._archive.created)
        note = RestoreNote.read(seen.inventory)
        if note.backup == self._archive.id and not note.finished and {*_uids(plan.removals)} <= {*note.workloads}:
            losses = on_resuming(losses, note)
        plan.losses = list(losses.values())
        plan.note = RestoreNote(self._archive.id, self._archive.created, False, _uids(plan.removals), tuple(losses))
        return plan

    def write(self, plan: _RestorePlan) -> None:
        inventory = plan.seen.inventory
        plan.note.put_in(inventory)
        self._writer.save(inventory)
        self._writer.prune(plan.removals, inventory, await_seconds=release.REMOVAL_SECONDS)
        self._await_release(plan)
        self._writer.write(plan.changes, inventory)
        for volume, pod in plan.pods.items():
            self._reconciler.task.progress(f"Filling the volume {volume.claim}")
            with volume_access.running(self._reconciler, pod, volume.claim) as ref:
                command, tar = volume_commands.fill(volume.folder), self._archive.volume(volume.name)
                write_to_pod(self._cluster, ref, volume.container, command, tar, self._writer.check)
        # What is gone and is not in the backup either is no loss of the next converge's.
        there = {change.ref for change in plan.changes} | {ref for ref, _ in plan.seen.present}
        for ref in [ref for ref in inventory.entries if ref.name in DATA_AND_KEYS and ref not in there]:
            del inventory.entries[ref]
        others = {name: text for name, text in inventory.notes.items() if name not in (TORN_DOWN, HARNESS_BY_FLAG)}
        inventory.notes = {**others, **self._saved.notes}
        replace(plan.note, finished=True).put_in(inventory)
        self._writer.save(inventory)

    def _observe(self) -> tuple[Observation, list[Ref]]:
        pull_secrets = [("Secret", each["name"]) for each in self._settings.pods.fields.get("imagePullSecrets", [])]
        theirs = [local_ref(self._instance, *each) for each in dict.fromkeys([*pull_secrets, *self._saved.not_saved])]
        named = [
            ("ServiceAccount", "default"),
            *(("Secret", name) for name in self._saved.secrets),
            *(("PersistentVolumeClaim", volume.claim) for volume in VOLUMES),
            *((volume.workload_kind, volume.workload) for volume in VOLUMES),
        ]
        also = [*theirs, *(local_ref(self._instance, *each) for each in named)]
        return observe(self._cluster, self._instance, also), theirs

    def _is_done(self, seen: Observation, changes: list[Change]) -> bool:
        """Finished, and never started since. So a run that failed in a later platform can simply be repeated."""
        note = RestoreNote.read(seen.inventory)
        if note.backup != self._archive.id or not note.finished or TORN_DOWN in seen.inventory.notes:
            return False
        is_as_left = not seen.inventory.lacks(changes) and not any(each.writes or each.problem for each in changes)
        return is_as_left and not any(self._plan_stops(seen))

    def _plan_stops(self, seen: Observation) -> Iterator[Change]:
        """They are deleted and not scaled down, so that nothing but a converge can start them again."""
        for ref, entry in belongings(seen).items():
            if ref.is_a(*release.WORKLOAD_KINDS) and ref.name in (volume.workload for volume in VOLUMES):
                change = plan_removal(ref, entry, seen.objects.get(ref), self._owner)
                change.reason = change.reason or "its volume is filled first; site.yml starts it again"
                yield change

    def _problems(self, plan: _RestorePlan) -> Iterator[str]:
        seen, changes = plan.seen, {change.ref: change for change in plan.changes}
        pods = self._cluster.find("v1", "Pod", self._instance.namespace) if seen.namespace else []
        stopped = {change.ref for change in plan.removals if change.writes}
        # Until then its namespace may refuse a pod for reasons that this run removes.
        can_be_asked = seen.named("ServiceAccount", "default") and not changes[Ref.of(seen.namespace or {})].writes
        for volume, pod in plan.pods.items():
            claim = changes[local_ref(self._instance, "PersistentVolumeClaim", volume.claim)]
            yield from guards.unfit_claim(self._cluster, claim, self._archive.size(volume.name))
            yield from guards.other_holders(volume, volume_access.holders(pods, volume.claim))
            yield volume_access.admission_problem(self._cluster, pod) if can_be_asked else ""
        for ref in (local_ref(self._instance, volume.workload_kind, volume.workload) for volume in VOLUMES):
            if (live := seen.objects.get(ref)) and ref not in stopped and not is_terminating(live):
                yield f"{ref} belongs to {self._owner.of(live) or 'nobody'}, so it is not stopped. Delete it first"

    def _require_rights(self, plan: _RestorePlan) -> None:
        namespace = self._instance.namespace
        rights = [
            *volume_access.rights(namespace, with_pod=True),
            *(Right(verb, "", "configmaps", namespace) for verb in ("create", "patch")),
            *rights_to_write(self._cluster, [*plan.changes, *plan.removals]),
        ]
        refuse("The credential lacks these rights, so nothing was changed:", missing_rights(self._cluster, rights))

    def _await_release(self, plan: _RestorePlan) -> None:
        """A pod can outlive its workload, as after `kubectl delete --cascade=orphan`. A killed run's pod goes too."""
        pods = self._cluster.find("v1", "Pod", self._instance.namespace)
        for volume in plan.pods:
            for pod in volume_access.holders(pods, volume.claim):
                if not any(guards.other_holders(volume, [pod])):
                    self._writer.delete(pod, release.REMOVAL_SECONDS)

    def _deed(self, volume: Volume) -> str:
        if volume.claim not in self._saved.claims:
            return f"The volume {volume.claim} is emptied, since the backup {self._archive.id} does not have it."
        megabytes = self._archive.size(volume.name) / 1e6
        return f"The volume {volume.claim} is filled with {megabytes:.1f} MB from the backup {self._archive.id}."


def _uids(changes: list[Change]) -> tuple[str, ...]:
    return tuple(dig(change.live, "metadata", "uid") for change in changes if change.live)
