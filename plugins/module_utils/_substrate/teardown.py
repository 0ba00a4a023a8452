"""The `substrate_teardown` module: revoke every access, and keep every record."""

from __future__ import annotations

import contextlib
from dataclasses import replace

from .._core.errors import Failure, refuse, some
from .._core.inputs import Input
from .._core.results import Kept
from .._core.task import Task
from .._kube.apply.definitions import defined_kind
from .._kube.apply.outline import Outline
from .._kube.apply.plan import Change
from .._kube.apply.reconciler import Plan
from .._kube.client.cluster import concurrently
from .._kube.objects import Ref, dig, namespace_ref
from .._kube.run_options import RunOptions
from .guards import losses
from .guards.busy_pools import foreign_pools, refuse_if_occupied
from .guards.in_use import sparing_configs
from .live import keys
from .live.api import require_grpc
from .live.retained import read_retained
from .live.stores import URL, api_environment, database_of
from .live.workloads import pod_spec
from .move.census import CENSUS
from .names import MOVING, NAMESPACE, SIGNERS
from .readiness import asset_check
from .readiness.inspector import trust_bundles
from .saved import ledger
from .steps.nodes import is_marked, unlabel, write_labels
from .steps.pools import deployment_of, emptied
from .steps.revocation import await_pods_gone, verify_revoked
from .steps.run import Run, open_run
from .steps.worker_accounts import plan_accounts, write_accounts
from .stored.asset_results import RESULTS

_DEED = "The teardown"
_DATABASE = "the database is the only record of actors, templates and tags"
_CANNOT_RESTART = (
    ". With the signer gone its pod gets no certificate, so once that stops it cannot start until site.yml runs again. "
    "While it runs, backup.yml can save it; see docs/substrate-runbooks.md"
)


def teardown(task: Task) -> None:
    variables = Input(task.params["variables"])
    options = RunOptions.read(variables)
    variables.finish()
    require_grpc()
    with open_run(task, options, "the teardown of Substrate") as run:
        if not run.record.releases:
            task.result.update(
                msg="Substrate is not installed here by this collection, so nothing was removed.", kept=[]
            )
            return
        if options.purge:
            task.note("agentinfra_purge does not apply to Substrate, whose records and snapshots are always kept.")
        plan = run.reconcile(lambda: _TeardownPlan(run), _TeardownPlan.carry_out)
        if not task.check_mode:
            task.result["revoked"] = verify_revoked(run, [change.ref for change in plan.removals if change.writes])
        task.result.update(kept=[each.as_result() for each in plan.kept], msg=run.reconciler.report.summary())
        for line in (*(f"Revoked {line}" for line in task.result.get("revoked", [])), *map(str, plan.kept)):
            task.note(line)


def _refuse_if_in_use(run: Run) -> list[Ref]:
    """Returns our pools."""
    refuse(
        "The teardown was refused, since these pools are someone else's and depend on the install:",
        (str(Ref.of(pool)) for pool in foreign_pools(run)),
    )
    pools = [ref for ref in run.record.inventory.entries if ref.kind == "WorkerPool"]
    refuse_if_occupied(run, pools, _DEED)
    return pools


class _TeardownPlan(Plan):
    def __init__(self, run: Run) -> None:
        super().__init__(other_work=not run.record.torn_down)
        if run.record.restoring:
            run.task.warn(f"The teardown gives up the unfinished restore of the backup {run.record.restoring}.")
        self._run = run
        cluster, entries = run.cluster, run.record.inventory.entries
        self._pools = _refuse_if_in_use(run)
        self._retained = read_retained(run)
        self.removals = self._sparing(sparing_configs(run, run.removals(entries, with_data=True), self._retained))
        self.removals += self._made_at_run_time()
        marked = [node for node in cluster.find("v1", "Node", brief=True) if is_marked(node)]
        self._labels = list(map(unlabel, marked))
        self.changes = [*self._labels, *plan_accounts(run, ())]
        self.kept = self._kept()

    def outline(self) -> Outline:
        return replace(super().outline(), kept=self.kept)

    def carry_out(self) -> None:
        run = self._run
        run.save(run.record.tearing_down(database_of(api_environment(run.cluster.get).get(URL, ""))))
        # Pools go while the controller and the API still run, so that their workers deregister.
        with emptied(run, self._pools, _DEED):
            pools = [change for change in self.removals if change.ref in self._pools]
            workers = list(filter(None, run.cluster.get_many(map(deployment_of, self._pools)).values()))
            run.remove(pools)
        await_pods_gone(run, workers)
        run.task.progress("Removed the pools")
        rest = [change for change in self.removals if change.ref not in self._pools and change.outcome != "kept"]
        workloads = [change for change in rest if change.live and pod_spec(change.live)]
        run.remove(workloads)
        # The signer would publish its bundles again, and atelet needs its rights to the end.
        await_pods_gone(run, [change.live for change in workloads if change.live])
        run.task.progress("Removed the workloads")
        concurrently(run.writer.delete, asset_check.left_pods(run.cluster))
        run.remove([change for change in rest if change not in workloads])
        write_accounts(run, ())
        write_labels(run, self._labels, {MOVING: None})
        run.reconciler.report.add(change for change in self.removals if change.outcome == "kept")
        if run.record.restoring:
            ledger.release(run)
        run.save(run.record.after_teardown())

    def _sparing(self, removals: list[Change]) -> list[Change]:
        changes = [_spared(change, _reason_to_keep(change)) for change in removals]
        going = {change.ref for change in changes if change.outcome == "deleted"}
        # One that is missing stays on record, or the next install would make an empty volume in silence.
        makers = {maker for release in self._run.record.releases.values() for maker, _ in losses.volumes(release)}
        for change in changes:
            change.postponed = change.ref in makers and change.live is None
        return [_spared(change, self._still_used(change, going)) for change in changes]

    def _still_used(self, change: Change, going: set[Ref]) -> str:
        if not change.live or not change.ref.is_a("CustomResourceDefinition"):
            return ""
        group, kind = defined_kind(change.live)
        version = next(version["name"] for version in change.live["spec"]["versions"] if version["storage"])
        refs = map(Ref.of, self._run.cluster.find(f"{group}/{version}", kind, brief=True))
        users = [ref.name for ref in refs if ref not in going]
        return f"deleting it would delete {some(users)}" if users else ""

    def _made_at_run_time(self) -> list[Change]:
        cluster = self._run.cluster
        bundles = [bundle for bundle in trust_bundles(cluster) if dig(bundle, "spec", "signerName") in SIGNERS]
        return [Change(Ref.of(live), "deleted", "signer", live) for live in (*bundles, cluster.get(CENSUS)) if live]

    def _kept(self) -> list[Kept]:
        cluster, releases = self._run.cluster, self._run.record.releases.values()
        kept = {str(change.ref): change.reason for change in self.removals if change.outcome == "kept"}
        namespaces = {body["metadata"]["name"] for release in releases for body in release.of_kind("Namespace")}
        reasons = dict.fromkeys(map(namespace_ref, sorted(namespaces)), "it can hold data, and others' objects")
        reasons |= dict.fromkeys(keys.KEYS, "what it signed stays valid for a new install; delete it to revoke that")
        reasons[RESULTS] = "it has the first hashes of the assets that stay on the nodes"
        reasons[self._run.record.inventory.ref] = "a new install checks it against the retained database"
        kept |= {str(ref): reasons[ref] for ref, live in cluster.get_many(reasons).items() if live}
        for claim in cluster.find("v1", "PersistentVolumeClaim", NAMESPACE, brief=True):
            kept[str(Ref.of(claim))] = "it is a volume, and the database's is the only record of the actors"
        for release in releases:
            with contextlib.suppress(Failure):
                kept[f"{asset_check.state_root(release)} on each node"] = "it holds paused actors' only snapshots"
            if not release.workloads("database"):
                kept["the external database"] = "it is the only record of actors, templates and tags"
        return [Kept(what, reason) for what, reason in (kept | self._retained.listing()).items()]


def _reason_to_keep(change: Change) -> str:
    ref = change.ref
    if ref.is_a("PersistentVolumeClaim", "PersistentVolume"):
        return "it can hold data"
    if change.layer == "database" and not ref.is_a("RoleBinding", "ClusterRoleBinding"):
        return _DATABASE + (_CANNOT_RESTART if change.live and pod_spec(change.live) else "")
    return ""


def _spared(change: Change, reason: str) -> Change:
    return replace(change, outcome="kept", reason=reason) if reason and change.outcome == "deleted" else change
