"""Whether a pool has reached its Deployment. If it cannot, the controller tells only its own log."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ...._kube.comparison import quantity
from ...._kube.objects import Object, dig
from ...._readiness.verdict import Verdict, epoch
from ...names import NAMESPACE
from .common import Symptom

# Longer than a controller takes to restart, win its lease and read everything again.
PATIENCE_SECONDS = 60
_REFUSAL = re.compile(r"is invalid|is forbidden|denied (the )?request")
_DEPLOYMENT = re.compile(r"(?<![\w-])deployments?(?![\w-])", re.IGNORECASE)
_ADMISSION = (
    "If an admission rule rewrites the Deployment, give the pool the values that the rule sets, "
    "or add substrate_pools to agentinfra_skip_checks"
)


@dataclass(frozen=True)
class ControllerView:
    """What is known of the controller, for a pool that it has not applied."""

    name: str
    verdict: Verdict
    # Its log since the pool or its Deployment last changed.
    log: str
    # For how long it has been running with both as they are now.
    seconds: float


def unapplied(pool: Object, deployment: Object | None) -> dict[str, tuple[Any, Any]]:
    """The pool's fields that its Deployment does not have, each with the value of both.

    The controller and admission may add what they like, so a field that was removed from the pool is not compared.
    """
    if not deployment:
        return {"Deployment": (None, None)}
    spec, wanted = pool["spec"], dig(pool, "spec", "template") or {}
    metadata, pod = (dig(deployment, "spec", "template", part) or {} for part in ("metadata", "spec"))
    listed = pod.get("containers") or [{}]
    worker = next((each for each in listed if is_same_image(spec.get("workerImage"), each.get("image"))), None)
    worker = worker or next((each for each in listed if each.get("name") == "ateom"), listed[0])
    pairs = {
        "replicas": (spec["replicas"], dig(deployment, "spec", "replicas")),
        "workerImage": (spec.get("workerImage"), worker.get("image")),
        **{key: (wanted.get(key), metadata.get(key)) for key in ("labels", "annotations")},
        **{key: (wanted.get(key), pod.get(key)) for key in ("nodeSelector", "tolerations", "priorityClassName")},
        "nodeAffinity": (wanted.get("nodeAffinity"), dig(pod, "affinity", "nodeAffinity")),
        "resources": (wanted.get("resources"), worker.get("resources")),
    }
    tests: dict[str, Callable[[Any, Any], bool]] = {"workerImage": is_same_image, "resources": _has_resources}
    return {name: pair for name, pair in pairs.items() if not tests.get(name, _holds)(*pair)}


def is_same_image(wanted: str | None, found: str | None) -> bool:
    """Admission may send it to a mirror, and its digest is then still the same."""
    digest = (wanted or "").partition("@")[2]
    return not wanted or wanted == found or (bool(digest) and (found or "").endswith(f"@{digest}"))


def last_change(*bodies: Object | None) -> float:
    """When anything but the status of one of them was last written, as far as the server records that."""
    entries = [entry for body in bodies for entry in dig(body, "metadata", "managedFields") or []]
    times = [entry.get("time") for entry in entries if entry.get("subresource") != "status"]
    return max(map(epoch, [*times, *(dig(body, "metadata", "creationTimestamp") for body in bodies)]))


def unapplied_verdict(pool: Object, fields: Mapping[str, tuple[Any, Any]], controller: ControllerView) -> Verdict:
    """It has failed only on evidence, since a healthy controller is a moment behind every edit."""
    what = "made its Deployment" if "Deployment" in fields else f"applied its {', '.join(fields)} to its Deployment"
    # Upstream's backs off for up to 1000 s, and nothing tells it that a cause outside the pool is gone.
    way_out = (
        "Suspend the pool's actors before you mend a cause outside the pool, since its workers are then replaced. "
        "The controller retries within 17 minutes, or at once after "
        f"`kubectl -n {NAMESPACE} rollout restart deployment/{controller.name}`"
    )
    if refusal := _refusal(pool, controller.log):
        # A scaling leaves no time behind, so the line may be older than it.
        kind = Symptom if set(fields) == {"replicas"} else Verdict
        return kind("failed", f"the controller has not {what}, and logs: {refusal[:1000]}. {way_out}")
    if controller.verdict.state == "failed":
        return Symptom("failed", f"the controller has not {what}: {controller.verdict.reason}. {way_out}")
    # Neither a scaling nor a deletion leaves its time behind.
    dated = set(fields) - {"replicas", "Deployment"}
    if dated and controller.verdict.state == "ready" and controller.seconds >= PATIENCE_SECONDS:
        values = "; ".join(
            f"the pool has {name} {json.dumps(wanted)[:300]}, and the Deployment {json.dumps(found)[:300]}"
            for name, (wanted, found) in fields.items()
        )
        differs = f"its Deployment still differs from it after {PATIENCE_SECONDS} s: {values}"
        return Verdict("failed", f"{differs}. {_ADMISSION}. Otherwise the controller has not applied it. {way_out}")
    return Verdict("pending", f"the controller has not {what} yet")


def _refusal(pool: Object, log: str) -> str:
    names = {pool["metadata"]["name"], pool["metadata"]["namespace"]}
    lines = (line for line in reversed(log.splitlines()) if _REFUSAL.search(line) and _DEPLOYMENT.search(line))
    return next((line for line in lines if names <= set(re.findall(r"[\w.-]+", line))), "")


def _holds(wanted: Any, found: Any) -> bool:
    """The server leaves out what is empty."""
    if isinstance(wanted, dict):
        return all(_holds(value, dig(found, key)) for key, value in wanted.items())
    if isinstance(wanted, list) and all(isinstance(item, dict) for item in wanted):
        return all(any(_holds(item, other) for other in found or []) for item in wanted)
    return wanted in (None, "") or wanted == found


def _has_resources(wanted: Object | None, found: Object | None) -> bool:
    return all(
        _same_amount(amount, dig(found, side, name))
        for side in ("requests", "limits")
        for name, amount in (dig(wanted, side) or {}).items()
    )


def _same_amount(wanted: object, found: object) -> bool:
    """The server respells an amount, and rounds it up to a thousandth. A rare spelling is taken on trust."""
    one, other = quantity(wanted), quantity(found)
    if one is None or other is None:
        return found is not None
    return math.ceil(one * 1000) == math.ceil(other * 1000)
