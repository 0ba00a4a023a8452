"""Which nodes run Substrate, and at which version."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from ..._kube.checks import has_labels, repelling_taints
from ..._kube.objects import Object, annotations_of, dig, is_terminating, labels_of
from ..names import MOVING, VERSION_LABEL

# These say how a node is just now, and not what it is for.
_PASSING_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")


def name_of(body: Object) -> str:
    return str(body["metadata"]["name"])


def version_of(node: Object | None) -> str:
    return labels_of(node).get(VERSION_LABEL, "")


def eligible(nodes: Iterable[Object], selector: Mapping[str, str], atelet: Object) -> list[Object]:
    """The nodes that the user selects and on which atelet's own pod spec lets it run."""
    tolerations = dig(atelet, "spec", "template", "spec", "tolerations") or []
    return [
        node
        for node in nodes
        if is_selected(node, selector, atelet) and not is_terminating(node) and not _repels(node, tolerations)
    ]


def wanted_at(version: str, nodes: Collection[Object], selector: Mapping[str, str], atelet: Object) -> set[str]:
    """The names of the eligible nodes, and of those that have settled at this version and are only tainted."""
    settled = (node for node in nodes if version_of(node) == version and MOVING not in annotations_of(node))
    staying = (node for node in settled if is_selected(node, selector, atelet))
    return set(map(name_of, (*eligible(nodes, selector, atelet), *staying)))


def is_selected(node: Object, selector: Mapping[str, str], atelet: Object) -> bool:
    own = dig(atelet, "spec", "template", "spec", "nodeSelector") or {}
    wanted = {key: value for key, value in own.items() if key != VERSION_LABEL}
    return has_labels(node, selector) and has_labels(node, wanted)


def _repels(node: Object, tolerations: list[Object]) -> bool:
    return any(not taint["key"].startswith(_PASSING_TAINTS) for taint in repelling_taints(node, tolerations))
