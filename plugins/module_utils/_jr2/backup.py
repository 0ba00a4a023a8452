"""jr2's part of a backup: a running Instance is copied as it would be found after a crash, a stopped one exactly."""

from __future__ import annotations

import contextlib
import json
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from .._archive.writer import ArchiveWriter
from .._core.errors import Failure, refuse, some
from .._core.inputs import Input
from .._core.task import Task
from .._kube.apply.reconciler import Plan, Reconciler
from .._kube.client.cluster import Cluster
from .._kube.client.pod_exec import read_from_pod
from .._kube.objects import Object, Ref, dig, is_terminating, labels_of
from .._kube.rights import missing_rights
from .._kube.run_options import RunOptions
from .._readiness.pods import container_statuses
from .guards.losses import key_secrets
from .guards.version_and_size import newer_version
from .inputs.settings import Instance
from .inputs.variables import read_identity, read_instance
from .inputs.volume_pods import VolumePods
from .keys.tokens import KEY_NAMES, fault
from .live.belongings import belongings
from .live.home import home_of
from .live.observation import Observation, local_ref, observe
from .live.restore_note import unfinished_restore
from .live.sandboxes import sandbox_names
from .live.saved_instance import KEY_SECRETS, RECORD, SavedInstance
from .render import volume_pod
from .steps import volume_access, volume_commands
from .upstream import release
from .upstream.volumes import CONVERSATIONS, STATE, VOLUMES, Volume

_Reader = Callable[[list[str]], Iterator[bytes]]


@dataclass(frozen=True)
class _Source:
    """The workload's running pod, or else one that `is_new`, and is still to be made."""

    pod: Object
    is_new: bool


@dataclass(kw_only=True)
class _BackupPlan(Plan):
    seen: Observation
    saved: SavedInstance
    sources: dict[Volume, _Source]


@contextlib.contextmanager
def prepare(
    task: Task, cluster: Cluster, options: RunOptions, _variables: Input
) -> Iterator[Callable[[ArchiveWriter], dict[str, Any]]]:
    variables = read_identity(task)  # The same, laid over the config.
    instance, pods = read_instance(variables), VolumePods.read(variables)
    variables.finish()
    home = replace(home_of(instance), signed=False)  # Its short-lived pods are no change to the Instance.
    with options.reconciler(task, cluster, home, key_secrets(instance)) as reconciler:
        plan = reconciler.reconcile(partial(_plan, cluster, instance, pods), lambda _plan: None)
        if plan.saved.not_saved:
            names = some((f"{kind} {name}" for kind, name in plan.saved.not_saved), 30)
            task.note(f"These are your own and are not in the backup, so a restore needs them from you: {names}.")
        if running := sandbox_names(plan.seen):
            task.note(f"No backup holds a Sandbox or the work that it has not pushed. These run now: {some(running)}.")
        yield partial(_save, reconciler, plan)


def _plan(cluster: Cluster, instance: Instance, settings: VolumePods) -> _BackupPlan:
    seen = observe(cluster, instance, (local_ref(instance, "PersistentVolumeClaim", each.claim) for each in VOLUMES))
    heading = f"The jr2 Instance {instance.name} cannot be backed up:"
    refuse(heading, _problems(seen))
    pods = cluster.find("v1", "Pod", instance.namespace)
    sources = {each: _source(seen, each, pods, settings) for each in VOLUMES if seen.is_bound(each.claim)}
    new = [source.pod for source in sources.values() if source.is_new]
    lacking = missing_rights(cluster, volume_access.rights(instance.namespace, with_pod=bool(new)))
    refuse("The credential lacks these rights for a backup:", lacking)
    refuse(heading, filter(None, (volume_access.admission_problem(cluster, pod) for pod in new)))
    saved = SavedInstance.observe(cluster, seen, [seen.named("PersistentVolumeClaim", v.claim) or {} for v in sources])
    return _BackupPlan(needs_lock=True, seen=seen, saved=saved, sources=sources)


def _problems(seen: Observation) -> Iterator[str]:
    if problem := seen.namespace_problem() or unfinished_restore(seen.inventory):
        yield problem
    elif not belongings(seen):
        yield f"There is no jr2 Instance in the namespace {seen.instance.namespace}"
    elif other := seen.older_version or newer_version(seen):
        yield f"It runs jr2 {other}, and this collection can restore only {release.VERSION}"
    else:
        yield from _missing_parts(seen)


def _missing_parts(seen: Observation) -> Iterator[str]:
    advice = "and a backup without it would not bring the Instance back. Run site.yml --check to see what to do"
    state, conversations = (local_ref(seen.instance, "PersistentVolumeClaim", each.claim) for each in VOLUMES)
    harness = local_ref(seen.instance, "StatefulSet", release.HARNESS)
    if not seen.objects.get(state):
        yield f"{state} is missing, {advice}"
    elif not seen.is_bound(state.name):
        yield f"{state} has no volume, so there is no data to save"
    if not seen.objects.get(conversations) and (seen.inventory.uid_of(conversations) or seen.inventory.uid_of(harness)):
        yield f"{conversations} is missing, {advice}"
    for name in KEY_NAMES:
        if trouble := fault(seen.secret(release.INSTANCE_SECRET), name):
            yield f"{name} in the Secret {release.INSTANCE_SECRET} is {trouble}, {advice}"
    authority = local_ref(seen.instance, "Secret", release.HELD_CA_SECRET)
    if seen.inventory.uid_of(authority) and not seen.objects.get(authority):
        yield f"{authority} is missing, {advice}"


def _source(seen: Observation, volume: Volume, pods: list[Object], settings: VolumePods) -> _Source:
    holders = volume_access.holders(pods, volume.claim)
    for pod in holders:
        states = {status["name"]: status["state"] for status in container_statuses(pod)}
        is_the_workloads = labels_of(pod).get("app") == volume.workload and not is_terminating(pod)
        if is_the_workloads and dig(states, volume.container, "running"):
            return _Source(pod, is_new=False)
    if is_terminating(claim := seen.named("PersistentVolumeClaim", volume.claim)):
        raise Failure(
            f"{Ref.of(claim or {})} is being deleted, so no new pod can mount it, and its own is not running. "
            "The volume cannot be backed up. Run site.yml --check to see how to save its data."
        )
    pod = volume_pod.render(seen, volume, settings, secrets.token_hex(3))
    return _Source(volume_pod.beside(pod, seen.named(volume.workload_kind, volume.workload), holders), is_new=True)


def _save(reconciler: Reconciler, plan: _BackupPlan, archive: ArchiveWriter) -> dict[str, Any]:
    saved = plan.saved
    archive.add_record(RECORD, saved.as_record())
    with _reading(reconciler, plan, STATE) as read:
        counts = _save_state(reconciler.task, read, archive)
    conversations: list[str] = []
    # After the database, so that each record is at least as long as the offsets in its rows.
    if CONVERSATIONS in plan.sources:
        with _reading(reconciler, plan, CONVERSATIONS) as read:
            command = volume_commands.read_conversations(CONVERSATIONS.folder)
            conversations = archive.add_volume(CONVERSATIONS.name, read(command))
    reconciler.check()
    counts["conversations"] = sum(path.endswith("/conversation.json") for path in conversations)
    listed = ", ".join(f"{name.replace('_', ' ')}: {count}" for name, count in counts.items())
    reconciler.task.note(f"Saved the jr2 Instance {saved.name}, with its keys ({listed}).")
    return {
        "instance": saved.name,
        "namespace": saved.namespace,
        "version": saved.version,
        **counts,
        "deploy_keys": [name for name in saved.secrets if name not in KEY_SECRETS],
        "not_saved": [{"kind": kind, "name": name} for kind, name in saved.not_saved],
    }


@contextlib.contextmanager
def _reading(reconciler: Reconciler, plan: _BackupPlan, volume: Volume) -> Iterator[_Reader]:
    source = plan.sources[volume]
    reconciler.task.progress(f"Saving the volume {volume.claim}")
    with volume_access.running(reconciler, source.pod, volume.claim) if source.is_new else contextlib.nullcontext():
        yield partial(read_from_pod, reconciler.cluster, Ref.of(source.pod), volume.container, check=reconciler.check)


def _save_state(task: Task, read: _Reader, archive: ArchiveWriter) -> dict[str, int]:
    run = secrets.token_hex(4)
    found = json.loads(b"".join(read(volume_commands.snapshot(STATE.folder, run))))
    if not found["database"]:
        task.warn(f"The volume {STATE.claim} has no database, so the backup has no runs. Has the Orchestrator started?")
    copied = archive.add_volume(STATE.name, read(volume_commands.read_snapshot(run)))
    paths = set(archive.add_volume(STATE.name, read(volume_commands.read_rest_of_state(STATE.folder))))
    assemblies = {
        path.removeprefix("assemblies/") for path in paths if path.count("/") == 1 and f"{path}.json" in paths
    }
    users = {each["assembly"]: f"{each['runs']} live runs, such as {each['first']}" for each in found["live"]}
    refuse(
        "The backup would lack Assemblies that a restore needs. The Orchestrator may have removed one during the "
        "backup, so run again. If it is still missing, cancel the runs that use it, or publish it with site.yml:",
        (
            f"{digest}, for {users.get(digest, 'new runs')}"
            for digest in (found["current"], *users)
            if digest and digest not in assemblies
        ),
    )
    return {
        "runs": found["runs"],
        "live_runs": sum(each["runs"] for each in found["live"]),
        "assemblies": len(assemblies),
        "charts": sum(path.endswith(".chart.json") for path in copied),
    }
