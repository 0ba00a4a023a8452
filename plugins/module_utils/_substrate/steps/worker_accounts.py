"""The workers' pull secrets. A pool cannot name any, so they go on its namespace's default ServiceAccount.

That account is shared and never on record: only our entries come and go. It must have them before a pod is made.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from ..._kube.apply.plan import Change, Wanted, refuse_problems
from ..._kube.apply.planner import plan_objects
from ..._kube.apply.reconciler import despite_races
from ..._kube.default_account import default_account_ref, with_pull_secrets
from ..._kube.objects import DOMAIN, Object, Ref, dig, is_terminating, namespace_ref
from ..names import POOL_LABEL
from ..stored.release import Release
from .run import Run

# As an annotation it lists our entries. As a label it finds the account once no pool leads to it.
_MARK = f"{DOMAIN}/substrate-pull-secrets"
_MANAGER = f"{DOMAIN}/substrate"
_LAYER = "accounts"


def plan_accounts(run: Run, releases: Collection[Release]) -> list[Change]:
    """`releases` are all whose pools may need a new worker, so also one that is kept for a rollback."""
    asked: dict[str, list[str]] = defaultdict(list)
    for release in sorted(releases, key=lambda each: each.version):
        for pool in release.of_kind("WorkerPool") if release.pull_secrets else ():
            names = asked[pool["metadata"]["namespace"]]
            names += [name for name in release.pull_secrets if name not in names]
    marked = run.cluster.find_if_allowed("v1", "ServiceAccount", labels=_MARK, fields="metadata.name=default") or []
    live: dict[Ref, Object | None] = {Ref.of(account): account for account in marked}
    live |= run.cluster.get_many(ref for ref in map(default_account_ref, asked) if ref not in live)
    wanted = [
        Wanted(_labelled(body), _LAYER, shared=True, partial_manager=_MANAGER)
        for ref, account in live.items()
        if (body := with_pull_secrets(ref.namespace, account, asked.get(ref.namespace, ()), _MARK))
    ]
    # The run makes a pool's namespace, and until then the server can say nothing of an account in it.
    ready = [each for each in wanted if live[each.ref] or run.cluster.get(namespace_ref(each.ref.namespace))]
    changes = plan_objects(run.cluster, ready, live, run.owner, {})
    refuse_problems(changes)
    changes += [Change(each.ref, "created", _LAYER, None, each.body, each) for each in wanted if each not in ready]
    return [*changes, *_stranded_workers(run, releases, asked)]


def write_accounts(run: Run, releases: Collection[Release]) -> None:
    """Once the pools' namespaces exist. Kubernetes makes the same account at that moment, and either can be first."""

    def attempt() -> None:
        changes = [change for change in plan_accounts(run, releases) if change.writes]
        if accounts := [change for change in changes if change.wanted]:
            run.write(accounts)
        run.writer.remove(change for change in changes if not change.wanted)

    despite_races(attempt)


def _labelled(body: Object) -> Object:
    has_ours = "annotations" in body["metadata"]
    return {**body, "metadata": {**body["metadata"], "labels": {_MARK: "true"}}} if has_ours else body


def _stranded_workers(run: Run, releases: Collection[Release], asked: Mapping[str, list[str]]) -> Iterator[Change]:
    """A pod gets the account's secrets only as it is made. One that has never started hosts no actor."""
    for namespace, names in asked.items():
        pools = {
            ref.name for each in releases for ref in each.refs if (ref.kind, ref.namespace) == ("WorkerPool", namespace)
        }
        labels = f"{POOL_LABEL} in ({','.join(sorted(pools))})"
        fields = "status.phase=Pending,spec.serviceAccountName=default"
        for pod in run.cluster.find("v1", "Pod", namespace, labels=labels, fields=fields):
            has = {entry.get("name") for entry in dig(pod, "spec", "imagePullSecrets") or []}
            if not has.issuperset(names) and not is_terminating(pod):
                yield Change(Ref.of(pod), "deleted", _LAYER, pod, reason="it never started, and lacks a pull secret")
