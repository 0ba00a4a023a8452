"""Takes a renewal's steps under the lock, as far as they can be taken now, and looks again after each."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

from ..._core.errors import TimedOut, some
from ..._core.poll import poll
from ..._kube.apply.outline import Outline
from ..._kube.apply.plan import Change, Wanted
from ..._kube.apply.reconciler import Plan
from ..._kube.objects import DOMAIN, Object, Ref, annotations_of, skeleton
from ..live import keys
from ..live.trust_bundles import LIVE_BUNDLES
from ..names import SIGNER_NAMESPACE, STAGES
from ..readiness.inspector import trust_bundles
from ..render.config_digest import ALIASES, aliases_across
from ..render.manifests import Item
from ..steps.run import Run
from ..stored.release import Release
from . import database
from .actors import CARRIERS, awaited_actors
from .planner import Refresh, Seen, Steps, is_asked, mark_name, next_steps
from .progress import Renewal

# Apart from the install's own manager, so that no later run removes the marks and restarts the pods once more.
_MANAGER = f"{DOMAIN}/renewal"
# No pod is restarted while one of these is not ready, since it might not come back.
_NEEDED_BY_ALL = ("signer", "database", "api")
_OUTLINE = (
    "A renewal adds a new root to each CA pool, restarts the signer and then the rest of the control plane, and signs "
    "with a root once every pod that mounts it has started since. It replaces no worker, and a later run drops the "
    "old roots."
)


def renew_keys(run: Run, release: Release, rotation: str) -> None:
    """`release` has just been written, and holds its Secrets' data."""
    pools = [pool for pool in run.cluster.get_many(keys.CA_POOLS).values() if pool]
    if _is_due(pools, rotation):
        _Renewer(run, release, rotation).go()


def announce_renewal(run: Run, release: Release, rotation: str, pools: list[Object], outline: Outline) -> None:
    """Adds its next step to the converge's plan. The later ones follow from what the pods do then."""
    if not _is_due(pools, rotation):
        return
    step = _Renewer(run, release, rotation).plan()
    outline.changes += step.changes
    outline.losses += step.losses
    if step.differs or step.awaited:
        outline.facts.append(f"The key rotation is {rotation}")
        outline.deeds.append("The key renewal goes on as far as it can, which may restart the whole control plane.")


def _is_due(pools: list[Object], rotation: str) -> bool:
    return any(is_asked(pool, rotation) or Renewal.of(pool) for pool in pools)


@dataclass(kw_only=True)
class _RenewalPlan(Plan):
    steps: Steps = field(default_factory=Steps)
    keys: dict[Ref, Object] = field(default_factory=dict)
    # The workloads to restart or reload now.
    due: list[Refresh] = field(default_factory=list)

    @property
    def awaited(self) -> list[str]:
        lagging = [pod.name for refresh in self.steps.refreshes.values() for pod in refresh.pods]
        return [*self.steps.awaited, *([f"the pods {some(lagging)} to read the new keys"] if lagging else [])]


class _Renewer:
    def __init__(self, run: Run, release: Release, rotation: str) -> None:
        self._run, self._task, self._release, self._rotation = run, run.task, release, rotation
        self._waits = run.options.wait and not run.task.check_mode
        self._last = _RenewalPlan()
        self._has_written = False

    def go(self) -> None:
        if self._waits:
            self._await_ready(*_NEEDED_BY_ALL)
        while self._advance():
            pass
        plan = self._last
        for warning in plan.steps.warnings:
            self._task.warn(warning)
        for note in plan.steps.notes:
            self._task.note(note)
        if self._task.check_mode and plan.differs:
            self._task.note(f"Only the next step of the key renewal is shown. {_OUTLINE}")
        elif plan.awaited:
            self._task.warn(f"The key renewal is waiting for {some(plan.awaited)}. Run site.yml again to go on.")

    def _advance(self) -> bool:
        """Whether it took a step, so that another may follow. The timeout is for each step."""

        def pending() -> str:
            self._has_written = False
            self._last = self._run.reconcile(self.plan, self._write)
            return "" if self._has_written or not self._last.awaited else f"Waiting for {some(self._last.awaited)}"

        run = self._run
        if poll(pending, run.timeout if self._waits else 0, self._task.progress, run.reconciler.check) and self._waits:
            inspector = run.inspector(self._release)
            unready = inspector.look({"signer", *(each.stage for each in self._last.steps.refreshes.values())})
            raise TimedOut(
                f"The key renewal has waited {run.timeout} s for {some(self._last.awaited)}. Nothing is signed with a "
                f"root that is not trusted, and site.yml goes on from here.\n{inspector.explain(unready)}".strip()
            )
        return self._has_written

    def plan(self) -> _RenewalPlan:
        record = self._run.record
        if record.move or (record.current and record.current.version != self._release.version):
            return _RenewalPlan()  # Another run got in first.
        seen = self._observe()
        steps = next_steps(seen, self._rotation)
        lagging = sorted(steps.refreshes.values(), key=lambda each: STAGES.index(each.stage))
        due = [each for each in lagging if not each.is_rolling]
        rewritten = [
            Change(ref, "updated", "keys", seen.keys[ref], rewrite.after, reason=rewrite.reason)
            for ref, rewrite in steps.rewrites.items()
        ]
        return _RenewalPlan(
            changes=[*rewritten, *map(_foreseen, due)],
            losses=[rewrite.loss for rewrite in steps.rewrites.values() if rewrite.loss],
            steps=steps,
            keys=dict(seen.keys),
            due=due,
        )

    def _observe(self) -> Seen:
        cluster = self._run.cluster
        found = {
            ref: body
            for ref, body in cluster.get_many(keys.KEYS).items()
            if body and (ref not in keys.POOLS or keys.is_readable(ref, body))
        }
        renewals = [renewal for ref in keys.CA_POOLS if (renewal := Renewal.of(found.get(ref)))]
        stages = {
            Ref.of(body): stage
            for stage in STAGES
            for body in self._release.workloads(stage)
            if Ref.of(body).is_a("Deployment", "StatefulSet", "DaemonSet")
        }
        # Anyone's pod can mount a bundle. Only the signer's matter at the other steps.
        everywhere = any(renewal.step == "published" for renewal in renewals)
        return Seen(
            keys=found,
            bundles=trust_bundles(cluster, LIVE_BUNDLES),
            workloads=[(stages[ref], body) for ref, body in cluster.get_many(stages).items() if body],
            pods=cluster.find("v1", "Pod", "" if everywhere else SIGNER_NAMESPACE),
            # Last, since a step must not seem to have begun before what was seen.
            now=datetime.fromtimestamp(cluster.client.now(), UTC),
        )

    def _write(self, plan: _RenewalPlan) -> None:
        for change in plan.changes:
            if change.ref in plan.steps.rewrites:
                self._rewrite(change, plan.keys)
        for refresh in plan.due:
            # Only now, since the restarts before it can have taken minutes.
            if refresh.stage in CARRIERS and (actors := awaited_actors(self._run)):
                plan.steps.awaited.append(actors)
                return
            if refresh.stage != "database" or not self._reload_database(refresh):
                self._restart(refresh)

    def _rewrite(self, change: Change, live_keys: dict[Ref, Object]) -> None:
        """Over the version that was read, and with the aliases that keep every pod template as it is."""
        run, ref = self._run, change.ref
        live, after = live_keys[ref], run.cluster.learn(change.after or {})
        annotations: dict[str, str | None] = {**dict.fromkeys(annotations_of(live)), **annotations_of(after)}
        derived = {keys.ACTOR_CA_CERTS: keys.actor_ca_certs(after)} if ref == keys.ACTOR_CA_POOL else {}
        if after["data"] != live["data"]:
            annotations[ALIASES] = aliases_across(self._in_use(), live_keys, {**live_keys, ref: after, **derived})
        stored = run.writer.store(ref, live, {"metadata": {"annotations": annotations}, "data": after["data"]})
        live_keys |= {ref: stored, **derived}
        self._report(change)
        if derived:
            run.write(run.plan(Item("keys", body) for body in derived.values()))

    def _in_use(self) -> list[list[Item]]:
        """The objects of the release that a rollback would bring back, and of this one."""
        record, items = self._run.record, self._release.items
        if not record.previous:
            return [items]
        # The record has no Secret's data, and a rollback leaves the Secrets as they are.
        older = record.releases[record.previous].items
        secrets = self._run.cluster.get_many(item.ref for item in older if item.ref.is_a("Secret"))
        secrets |= {item.ref: item.body for item in items if item.ref in secrets}
        return [[Item(item.stage, secrets.get(item.ref) or item.body) for item in older], items]

    def _restart(self, refresh: Refresh) -> None:
        run, change = self._run, _marking(refresh)
        run.writer.put(Wanted(change.after or {}, partial_manager=_MANAGER), refresh.workload)
        self._report(change)
        if self._waits and refresh.stage in _NEEDED_BY_ALL:
            self._await_ready(refresh.stage)

    def _reload_database(self, refresh: Refresh) -> bool:
        """False if only a restart will do."""
        run = self._run
        for pod in refresh.pods.values():
            mounted = database.mounted_roots(run.cluster, pod)
            if not all(renewal.old in mounted for renewal in refresh.renewals.values()):
                return False
            if all(renewal.new in mounted for renewal in refresh.renewals.values()):  # Or the kubelet has yet to act.
                run.writer.check()
                if not database.reload(run.cluster, pod):
                    return False
                run.writer.patch(pod, {"metadata": {"annotations": refresh.marks}})
                before, after = skeleton(Ref.of(pod)), skeleton(Ref.of(pod), annotations=refresh.marks)
                self._report(Change(Ref.of(pod), "updated", "database", before, after, reason="it reloads its roots"))
        return True

    def _report(self, change: Change) -> None:
        self._run.reconciler.report.add([change])
        self._run.wrote_at, self._has_written = self._run.cluster.client.now(), True
        self._task.progress(f"Key renewal: {change.ref}: {change.reason}")

    def _await_ready(self, *components: str) -> None:
        run = self._run
        run.api.close()  # It trusts the roots of the time when it was opened.
        inspector = run.inspector(self._release)
        inspector.unblock = partial(run.reconciler.unblock, layer="database")
        inspector.wait(components, run.timeout, run.reconciler.check)


def _foreseen(refresh: Refresh) -> Change:
    reload = "it reloads its roots, and is restarted only if that fails"
    return replace(_marking(refresh), reason=reload) if refresh.stage == "database" else _marking(refresh)


def _marking(refresh: Refresh) -> Change:
    """New marks in the pod template restart its pods. An apply must repeat the earlier ones to keep them."""
    ref, live = Ref.of(refresh.workload), annotations_of(refresh.workload["spec"]["template"])
    earlier = {name: live[name] for name in map(mark_name, keys.CA_POOLS) if name in live}
    before, after = (
        {**skeleton(ref), "spec": {"template": {"metadata": {"annotations": marks}}}}
        for marks in (earlier, {**earlier, **refresh.marks})
    )
    return Change(ref, "updated", refresh.stage, before, after, reason="its pods must read the new keys")
