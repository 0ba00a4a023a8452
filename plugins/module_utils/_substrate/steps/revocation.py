"""Checks that a teardown took away what it meant to."""

from __future__ import annotations

import contextlib
from collections.abc import Collection

from ..._core.errors import Failure, refuse, some
from ..._kube.client.cluster import concurrently
from ..._kube.objects import Object, Ref, dig
from ..._kube.rights import Right, account_may
from ..._readiness.nodes import is_up
from ..live.nodes import name_of
from ..live.workloads import node_of, pod_spec, selector
from ..names import NAMESPACE
from ..readiness.probes import pods_of
from .run import Run

# Authorizers follow a deleted binding within moments.
_SETTLE_SECONDS = 10


def await_pods_gone(run: Run, workloads: list[Object]) -> None:
    """Deleting an account revokes no token, so access ends only when the servers have stopped."""

    def gone() -> bool:
        pods = [pod for body in workloads if selector(body) for pod in pods_of(run.cluster, body)]
        up = {name_of(node) for node in run.cluster.find("v1", "Node") if is_up(node)} if pods else set()
        if any(node_of(pod) in up for pod in pods):
            return False
        if stranded := [f"{name_of(pod)} on {node_of(pod)}" for pod in pods if node_of(pod)]:
            run.task.warn(
                f"These pods are deleted, but their nodes are NotReady and may still run them: {some(stranded)}"
            )
        return True

    run.writer.wait_for(f"the pods of {some([name_of(body) for body in workloads])} to stop", gone, run.timeout)


def verify_revoked(run: Run, deleted: Collection[Ref]) -> list[str]:
    items = [item for release in run.record.releases.values() for item in release.items if item.stage != "database"]
    await_pods_gone(
        run, [item.body for item in items if item.stage in ("api", "router", "egress") and pod_spec(item.body)]
    )
    ways_in = {item.ref for item in items if item.stage in ("api", "router", "egress") or item.ref.is_a("Secret")}
    accounts = sorted({account for item in items for account in _accounts(item.body)})
    namespaces = sorted({"", *(item.ref.namespace for item in items)})
    problems: list[str] = []

    def revoked() -> bool:
        problems[:] = [
            f"{ref} still exists" for ref, live in run.cluster.get_many({*deleted, *ways_in}).items() if live
        ]
        problems.extend(filter(None, concurrently(lambda account: _reads_secrets(run, account, namespaces), accounts)))
        return not problems

    with contextlib.suppress(Failure):
        run.writer.wait_for("the revocation to take effect", revoked, _SETTLE_SECONDS)
    if not revoked():
        refuse("Substrate was torn down, but some access remains. Remove it, and run again:", problems)
    return [
        "protocol access: the API server's pods and its Service are gone",
        "egress: the gateway, the router and their Services are gone",
        f"Secret access: none of the {len(accounts)} service accounts may read Secrets, and our credentials are gone",
    ]


def _accounts(body: Object) -> list[tuple[str, str]]:
    ref = Ref.of(body)
    if ref.is_a("ServiceAccount"):
        return [(ref.namespace, ref.name)]
    subjects = [subject for subject in dig(body, "subjects") or [] if subject["kind"] == "ServiceAccount"]
    return [(subject.get("namespace") or ref.namespace or NAMESPACE, subject["name"]) for subject in subjects]


def _reads_secrets(run: Run, account: tuple[str, str], namespaces: list[str]) -> str:
    home, name = account
    for namespace in namespaces:
        for verb in ("get", "list"):
            if account_may(run.cluster, home, name, Right(verb, "", "secrets", namespace)):
                where = namespace or "every namespace"
                return f"ServiceAccount {home}/{name} may {verb} Secrets in {where}, by a binding that is not ours"
    return ""
