"""Which nodes take a pod."""

from __future__ import annotations

from .._kube.objects import Object, dig, labels_of


def is_open(node: Object, tolerations: list[Object]) -> bool:
    """Not cordoned, and with no taint that keeps out a pod with these tolerations."""

    def tolerated(taint: Object) -> bool:
        return any(
            each.get("key", taint["key"]) == taint["key"]
            and each.get("effect", taint["effect"]) == taint["effect"]
            and (each.get("operator") == "Exists" or each.get("value", "") == taint.get("value", ""))
            for each in tolerations
        )

    taints = [taint for taint in dig(node, "spec", "taints") or [] if taint["effect"] != "PreferNoSchedule"]
    return not dig(node, "spec", "unschedulable") and all(map(tolerated, taints))


def is_selected(node: Object, placement: Object) -> bool:
    return bool(placement.get("nodeSelector", {}).items() <= labels_of(node).items())
