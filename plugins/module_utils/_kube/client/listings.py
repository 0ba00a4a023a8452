"""Answers reads by name from one short list of each kind, so that a plan costs about one request for each kind.

A list is cut off after its first page, so other people's objects add little however many they are. Whatever a list
leaves open is read by name.
"""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Mapping

from ..objects import Object, Ref
from .cluster import Cluster, concurrently
from .http import Forbidden

_IN_A_NAMESPACE, _CLUSTER_WIDE = 50, 200
# Each of these can be a megabyte, and no plan has a use for one.
_NO_HELM_RELEASES = "type!=helm.sh/release.v1"
_NOT_KUBERNETES_OR_HELM = "!kubernetes.io/bootstrapping,app.kubernetes.io/managed-by!=Helm"


class Listings:
    def __init__(self, cluster: Cluster, selectors: Mapping[str, str]) -> None:
        """`selectors`, by kind, leave out objects that are of no interest. These then count as absent."""
        self.cluster, self._selectors = cluster, selectors
        self._found: dict[Ref, Object] = {}
        # By the kind's nameless Ref. None if the list was cut off.
        self._all: dict[Ref, list[Object] | None] = {}

    def all_of(self, api_version: str, kind: str, namespace: str = "") -> list[Object] | None:
        """None if there are too many. The redactor does not know a Secret from here until `Cluster.learn` has it."""
        key = Ref(api_version, kind, "", namespace)
        if key not in self._all:
            fields = _NO_HELM_RELEASES if kind == "Secret" else ""
            limit = _IN_A_NAMESPACE if namespace else _CLUSTER_WIDE
            bodies, more = self.cluster.page(key, limit=limit, fields=fields, labels=self._selectors.get(kind, ""))
            self.add(bodies)
            self._all[key] = None if more else bodies
        return self._all[key]

    def add(self, bodies: Iterable[Object]) -> None:
        self._found.update({Ref.of(body): body for body in bodies})

    def get_many(self, refs: Iterable[Ref]) -> dict[Ref, Object | None]:
        wanted = list(dict.fromkeys(refs))
        groups: dict[Ref, list[Ref]] = defaultdict(list)
        for ref in filter(self._is_open, wanted):
            groups[_kind_of(ref) if _has_a_short_list(ref) else ref].append(ref)
        found: dict[Ref, Object | None] = {}
        for answers in concurrently(self._read, groups.values()):
            found |= answers
        answered = {ref: found[ref] if ref in found else self._found.get(ref) for ref in wanted}
        return {ref: body and self.cluster.learn(body) for ref, body in answered.items()}

    def _is_open(self, ref: Ref) -> bool:
        if listed := self._found.get(ref):
            return bool(listed["apiVersion"] != ref.api_version)
        return self._all.get(_kind_of(ref)) is None

    def _read(self, refs: list[Ref]) -> dict[Ref, Object | None]:
        first = refs[0]
        with contextlib.suppress(Forbidden):
            if first.is_a("PriorityClass"):
                self.all_of(first.api_version, first.kind)
            elif len(refs) > 1:
                by_name = f"kubernetes.io/metadata.name in ({','.join(ref.name for ref in refs)})"
                labels = by_name if first.is_a("Namespace") else _NOT_KUBERNETES_OR_HELM
                self.add(self.cluster.page(_kind_of(first), limit=_CLUSTER_WIDE, labels=labels)[0])
        return self.cluster.get_many(filter(self._is_open, refs))


def _kind_of(ref: Ref) -> Ref:
    return Ref(ref.api_version, ref.kind, "", ref.namespace)


def _has_a_short_list(ref: Ref) -> bool:
    """Definitions have none: a cluster's can come to a hundred megabytes."""
    return ref.is_a("Namespace", "PriorityClass", "ClusterRole", "ClusterRoleBinding")
