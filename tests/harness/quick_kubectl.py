"""The commonest forms of `kubectl get`, `create` and `patch`, without the time that kubectl takes to start."""

import json
from urllib.parse import urlencode

from tests.harness.cluster.control_plane import Refused

_NAMESPACED = {
    "v1": ["ConfigMap", "Event", "PersistentVolumeClaim", "Pod", "Secret", "Service", "ServiceAccount"],
    "apps/v1": ["DaemonSet", "Deployment", "StatefulSet"],
    "batch/v1": ["Job"],
    "coordination.k8s.io/v1": ["Lease"],
    "rbac.authorization.k8s.io/v1": ["Role", "RoleBinding"],
}
_CLUSTER_WIDE = ["Namespace", "Node"]
_KINDS = {
    kind.lower(): (version, kind) for version, kinds in (*_NAMESPACED.items(), ("v1", _CLUSTER_WIDE)) for kind in kinds
}
_KINDS["pvc"] = _KINDS["persistentvolumeclaim"]
_SELECTORS = {"--selector": "labelSelector", "--field-selector": "fieldSelector"}


class NeedsKubectl(Exception):
    """After an error too, since kubectl tries again where it should, and says what is wrong."""


def quick_get(cluster, namespace, kinds="", *rest):
    """What `kubectl get KINDS [NAME | OPTION...] --output=json --ignore-not-found` prints, or None for nothing."""
    known = [_KINDS.get(word.removesuffix("s")) for word in kinds.split(",")]
    if not all(known):
        raise NeedsKubectl
    if len(known) == len(rest) == 1 and not rest[0].startswith("-"):
        return _read(cluster, f"{_path(namespace, *known[0])}/{rest[0]}")
    if rest == ("--all-namespaces",):
        namespace, rest = "", ()
    query = {_SELECTORS.get(option): value for option, _, value in (word.partition("=") for word in rest)}
    if None in query:
        raise NeedsKubectl
    items = [
        {"apiVersion": version, "kind": kind, **item}
        for version, kind in known
        for item in _read(cluster, f"{_path(namespace, version, kind)}?{urlencode(query)}")["items"]
    ]
    return {"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": ""}, "items": items} if items else None


def quick_create(cluster, body):
    """Under kubectl's field manager, and as strictly as kubectl."""
    if (known := (body["apiVersion"], body["kind"])) not in _KINDS.values():
        raise NeedsKubectl
    path = f"{_path(body['metadata']['namespace'], *known)}?fieldManager=kubectl-create&fieldValidation=Strict"
    _write(cluster, "POST", path, body, "application/json")


def quick_patch(cluster, namespace, kind, name, style, patch):
    """Under kubectl's field manager. `style` is "json" or "merge"."""
    if kind not in _KINDS:
        raise NeedsKubectl
    path = f"{_path(namespace, *_KINDS[kind])}/{name}?fieldManager=kubectl-patch"
    _write(cluster, "PATCH", path, patch, f"application/{style}-patch+json")


def _write(cluster, method, path, body, content_type):
    try:
        cluster.request(path, body=json.dumps(body), method=method, content_type=content_type)
    except Refused:
        raise NeedsKubectl from None


def _path(namespace, version, kind):
    scope = "" if kind in _CLUSTER_WIDE or not namespace else f"/namespaces/{namespace}"
    return f"/{'api' if version == 'v1' else 'apis'}/{version}{scope}/{kind.lower()}s"


def _read(cluster, path):
    try:
        return json.loads(cluster.request(path))
    except Refused as refusal:
        if refusal.status == 404:
            return None
        raise NeedsKubectl from None
