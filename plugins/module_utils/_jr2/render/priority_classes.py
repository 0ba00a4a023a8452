"""jr2's two priority tiers, which all Instances share."""

from __future__ import annotations

from ..._kube.apply.plan import Wanted
from ..._kube.objects import labels_of, skeleton
from ..live.observation import CLASSES
from ..upstream.release import MANAGED_BY
from .context import Context

_TIERS = {
    "control": (100000, "PreemptLowerPriority", "jr2's own services, which may displace Sandboxes."),
    "sandbox": (1000, "Never", "Pods that run jr2's Agents. They never displace others."),
}


def render(context: Context) -> list[Wanted]:
    wanted = []
    for tier, (value, preemption, description) in _TIERS.items():
        if tier in context.settings.named_classes:
            continue
        ref = CLASSES[tier]
        live = context.seen.objects.get(ref) or {}
        if live and (live["value"], live["preemptionPolicy"]) != (value, preemption):
            context.warnings.append(
                f"{ref} has the value {live['value']} and {live['preemptionPolicy']}, where jr2 has {value} and "
                f"{preemption}. Neither can be changed in place, so it is used as it is."
            )
            continue
        body = {
            **skeleton(ref, labels=MANAGED_BY),
            "value": value,
            "preemptionPolicy": preemption,
            "globalDefault": False,
            # Nothing reads it, and rewording jr2's own would only make the two tools take turns.
            "description": live.get("description") or description,
        }
        satisfied = MANAGED_BY.items() <= labels_of(live).items() and not live.get("globalDefault")
        wanted.append(Wanted(body, shared=True, satisfied=satisfied))
    return wanted
