"""WorkerPools, pinned to one version."""

from __future__ import annotations

import copy
import hashlib

from ..._kube.objects import Object, Ref, annotations_of, skeleton
from ..inputs.settings import Pool
from ..names import API_VERSION, FENCE_LABEL, POOL_NAME, VERSION_LABEL

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
# The name is also a label's value.
_LONGEST_NAME = 63


def worker_pool(pool: Pool, version: str, image: str, suffix: str) -> Object:
    """A pool with no `replicas` is left without: it gets its live count when it is applied."""
    template = copy.deepcopy(pool.template)
    template["nodeSelector"] = {**template.get("nodeSelector", {}), VERSION_LABEL: version}
    required = template.setdefault("nodeAffinity", {}).setdefault(_REQUIRED, {})
    # Terms are alternatives, so each must respect the fence.
    for term in required.setdefault("nodeSelectorTerms", [{}]):
        term.setdefault("matchExpressions", []).append({"key": FENCE_LABEL, "operator": "DoesNotExist"})
    spec: Object = {"sandboxClass": pool.sandbox_class, "workerImage": image, "template": template}
    if pool.replicas is not None:
        spec["replicas"] = pool.replicas
    ref = Ref(API_VERSION, "WorkerPool", live_name(pool.name, suffix), pool.namespace)
    labels = {"labels": dict(pool.labels)} if pool.labels else {}
    return {**skeleton(ref, **labels, annotations={POOL_NAME: pool.name}), "spec": spec}


def live_name(name: str, suffix: str) -> str:
    """A first install has no suffix. An upgrade's copies have their version's."""
    if not suffix:
        return name
    room = _LONGEST_NAME - len(suffix) - 1
    stem = name if len(name) <= room else f"{name[: room - 7]}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    return f"{stem}-{suffix}"


def given_name(pool: Object) -> str:
    """NAMESPACE/NAME as in the variables, which is the same for a pool and its copy."""
    return f"{pool['metadata']['namespace']}/{annotations_of(pool).get(POOL_NAME, pool['metadata']['name'])}"
