"""Writes one stage of a release, and never at the cost of an actor."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext

from ..._core.errors import some
from ..._core.results import Kept
from ..._kube.apply.plan import Change, refuse_problems
from ..._kube.apply.reconciler import despite_races
from ..._kube.checks import POD_SECURITY
from ..._kube.objects import Object, Ref, dig
from ..guards.busy_pools import disturbs, refuse_if_occupied
from ..guards.cluster import privileged_namespaces
from ..guards.in_use import sparing_configs
from ..live.nodes import name_of
from ..live.workloads import containers
from ..names import API_VERSION, CONFIG_DIGEST
from ..render.manifests import Item
from ..stored.release import Release
from .pools import emptied, rolling
from .run import Run

# No later pod can start until these work.
GATES = {"signer": ("keys", "signer"), "database": ("database",), "api": ("api", "migration")}


def ensure_namespaces(run: Run, release: Release) -> None:
    privileged = privileged_namespaces(release)
    for namespace in map(name_of, release.of_kind("Namespace")):
        level = "privileged" if namespace in privileged else "baseline"
        run.reconciler.ensure_namespace(namespace, {POD_SECURITY: level})


def write_stage(run: Run, items: list[Item]) -> None:
    def attempt() -> None:
        changes = run.plan(items)
        refuse_problems(changes)
        pools = [change.ref for change in changes if disturbs(change)]
        with disturbing(run, pools, _deed(pools)):
            run.write(changes)

    despite_races(attempt)


def disturbing(run: Run, pools: list[Ref], deed: str) -> AbstractContextManager[None]:
    """Without waits nothing could replace the drained workers, so they are only checked."""
    if pools and run.options.wait:
        return rolling(run, pools, deed)
    refuse_if_occupied(run, pools, deed, drains=False)
    return nullcontext()


def plan_removals(run: Run, refs: Collection[Ref]) -> list[Change]:
    return sparing_configs(run, run.removals(refs))


def remove_objects(run: Run, changes: list[Change]) -> None:
    pools = [change.ref for change in changes if disturbs(change)]
    with emptied(run, pools, _deed(pools)):
        run.remove(changes)


def note_kept(run: Run, removals: list[Change]) -> None:
    for kept in (Kept(str(change.ref), change.reason) for change in removals if change.postponed):
        run.task.result.setdefault("kept", []).append(kept.as_result())
        run.task.note(str(kept))


def guard_pools(run: Run, changes: list[Change]) -> None:
    pools = [change.ref for change in changes if disturbs(change)]
    removes = any(change.outcome == "deleted" for change in changes if disturbs(change))
    refuse_if_occupied(run, pools, _deed(pools), drains=run.options.wait or removes)


def rolled_by_controller(run: Run, changes: list[Change]) -> list[Ref]:
    """It passes some of its settings on to the workers, so new ones can roll every pool."""
    controllers = [change for change in changes if change.layer == "controller" and change.live and change.after]
    if all(_settings(change.live or {}) == _settings(change.after or {}) for change in controllers):
        return []
    return list(map(Ref.of, run.cluster.find(API_VERSION, "WorkerPool", brief=True)))


def _settings(body: Object) -> list[object]:
    keys = ("command", "args", "env", "envFrom")
    digest = dig(body, "spec", "template", "metadata", "annotations", CONFIG_DIGEST)
    return [digest, *(container.get(key) for container in containers(body) for key in keys)]


def _deed(pools: list[Ref]) -> str:
    return f"Editing, shrinking or removing {some(pools)}"
