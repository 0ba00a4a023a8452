"""Which nodes run Substrate, and at which version."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ..._kube.objects import Object, dig, is_terminating, labels_of
from ..._readiness.verdict import condition
from ..names import VERSION_LABEL

# These say how a node is just now, and not what it is for.
_PASSING_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")


def name_of(body: Object) -> str:
    return str(body["metadata"]["name"])


def version_of(node: Object | None) -> str:
    return labels_of(node).get(VERSION_LABEL, "")


def is_up(node: Object | None) -> bool:
    return bool(node and condition(node, "Ready"))


def matches(node: Object, selector: Mapping[str, str]) -> bool:
    return selector.items() <= labels_of(node).items()


def eligible(nodes: Iterable[Object], selector: Mapping[str, str], atelet: Object) -> list[Object]:
    """The nodes that the user selects and on which atelet's own pod spec lets it run."""
    spec = dig(atelet, "spec", "template", "spec") or {}
    wanted = {key: value for key, value in (spec.get("nodeSelector") or {}).items() if key != VERSION_LABEL}
    return [
        node
        for node in nodes
        if matches(node, selector)
        and matches(node, wanted)
        and not is_terminating(node)
        and not any(_repels(taint, spec.get("tolerations") or []) for taint in dig(node, "spec", "taints") or [])
    ]


def _repels(taint: Object, tolerations: list[Object]) -> bool:
    if taint["effect"] == "PreferNoSchedule" or taint["key"].startswith(_PASSING_TAINTS):
        return False
    return not any(
        (toleration.get("key") or taint["key"]) == taint["key"]
        and (toleration.get("effect") or taint["effect"]) == taint["effect"]
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
        for toleration in tolerations
    )
