"""What the API server makes of the few fields of a workload that would otherwise cost a dry run on every plan.

The result is only compared with the live object. Where it is not what the server stored, the dry run decides.
"""

from __future__ import annotations

from typing import Any

from ..objects import Object, Ref

# An apply of an empty one neither changes nor claims anything.
_MERGED_LISTS = ("volumes", "volumeMounts", "env", "ports", "initContainers", "imagePullSecrets")
# The users' own keys, which can have any name.
_MAPS = ("labels", "annotations", "nodeSelector", "matchLabels", "volumeAttributes", "options")


def as_stored(body: Object) -> Object:
    if not Ref.of(body).is_a("Deployment", "StatefulSet", "DaemonSet") or not isinstance(body.get("spec"), dict):
        return body
    return {**body, "spec": _defaulted("spec", body["spec"])}


def _defaulted(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_defaulted(name, item) for item in value]
    if not isinstance(value, dict) or name in _MAPS:
        return value
    if name == "fieldRef":
        return {"apiVersion": "v1", **value}
    if name == "volumeClaimTemplates" and isinstance(value.get("spec"), dict):
        filled_in = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "status": {"phase": "Pending"}}
        return {**filled_in, **value, "spec": {"volumeMode": "Filesystem", **value["spec"]}}
    return {key: _defaulted(key, child) for key, child in value.items() if child != [] or key not in _MERGED_LISTS}
