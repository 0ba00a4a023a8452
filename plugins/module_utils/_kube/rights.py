"""Asks the API server which of the rights that a run needs it lacks, so that all are named at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .apply.plan import Change
from .client.cluster import Cluster, concurrently
from .objects import dig

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_REVIEWS_OF_OTHERS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
_WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
_VERBS = {"created": ("create", "patch"), "updated": ("patch",), "deleted": ("delete",)}


class Right(NamedTuple):
    verb: str
    group: str
    # With any subresource, as in `pods/log`.
    resource: str
    namespace: str = ""

    def as_attributes(self) -> dict[str, str]:
        resource, _, subresource = self.resource.partition("/")
        return {**self._asdict(), "resource": resource, "subresource": subresource}


def rights_to_write(cluster: Cluster, changes: Iterable[Change]) -> Iterator[Right]:
    for change in changes:
        ref = change.ref
        if resource := cluster.resource(ref.api_version, ref.kind):
            yield from (
                Right(verb, ref.group, resource.plural, ref.namespace) for verb in _VERBS.get(change.outcome, ())
            )


def own_name(cluster: Cluster) -> str:
    """Who the API server takes this run for. Every account may ask that, unless the cluster has closed it."""
    review = cluster.call("POST", _WHO_AM_I, None, {}, quiet=True, patient=False)
    return str(dig(review, "status", "userInfo", "username") or "")


def account_may(cluster: Cluster, namespace: str, account: str, right: Right) -> bool:
    """Whether a ServiceAccount has the right."""
    groups = ["system:authenticated", "system:serviceaccounts", f"system:serviceaccounts:{namespace}"]
    user = f"system:serviceaccount:{namespace}:{account}"
    spec = {"user": user, "groups": groups, "resourceAttributes": right.as_attributes()}
    return bool(dig(cluster.call("POST", _REVIEWS_OF_OTHERS, None, {"spec": spec}), "status", "allowed"))


def missing_rights(cluster: Cluster, rights: Iterable[Right]) -> list[str]:
    """One line for each resource."""

    def allowed(right: Right) -> bool:
        review = cluster.call("POST", _REVIEWS, None, {"spec": {"resourceAttributes": right.as_attributes()}})
        return bool(dig(review, "status", "allowed"))

    if allowed(Right("*", "*", "*")):
        return []
    asked = list(dict.fromkeys(rights))
    lacking: dict[str, list[str]] = {}
    for right, granted in zip(asked, concurrently(allowed, asked), strict=True):
        if not granted:
            group = f" ({right.group})" if right.group else ""
            where = f" in {right.namespace}" if right.namespace else ", cluster-wide"
            lacking.setdefault(f"{right.resource}{group}{where}", []).append(right.verb)
    return [f"{subject}: {', '.join(verbs)}" for subject, verbs in lacking.items()]
