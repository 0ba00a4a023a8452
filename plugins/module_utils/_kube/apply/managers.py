"""Decides which fields of other managers become ours.

An apply removes only fields that its own manager holds, so whatever someone else added would otherwise stay for ever.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ..client.mutations import FIELD_MANAGER
from ..objects import LAST_APPLIED, Object, Ref, dig
from .fieldsets import Fields, split, union, without

_CLIENT_SIDE_APPLY = "kubectl-client-side-apply"
_CONTROLLER = re.compile(r"controller|operator|injector|scheduler|autoscaler|kubelet|kube-apiserver|^k3s$|^openshift")
# A custom resource's controller can have any name, so there only the known hand tools lose their fields.
_HAND_TOOL = re.compile(rf"kubectl|before-first-apply|k9s|OpenAPI-Generator|{re.escape(FIELD_MANAGER)}$")
# What others set on these is how they get bound, finalized or given credentials.
_FILLED_IN_BY_OTHERS = ("Namespace", "PersistentVolume", "PersistentVolumeClaim", "ServiceAccount")

_POD_METADATA: Fields = {"f:template": {"f:metadata": {}}}
_NEVER_TAKEN: Fields = {
    "f:status": {},
    "f:metadata": {"f:finalizers": {}, "f:ownerReferences": {}},
    "f:spec": {"f:replicas": {}},
}
_LABELS_AND_ANNOTATIONS: Fields = {
    "f:metadata": {},
    "f:spec": {**_POD_METADATA, "f:jobTemplate": {"f:metadata": {}, "f:spec": _POD_METADATA}},
}
# It repeats the whole object, a Secret's values too.
_LAST_APPLIED: Fields = {"f:metadata": {"f:annotations": {f"f:{LAST_APPLIED}": {}}}}


@dataclass
class Managers:
    ours: Fields = field(default_factory=dict)
    taken: Fields = field(default_factory=dict)
    others: list[Object] = field(default_factory=list)

    @classmethod
    def of(cls, body: Object, manager: str, *, take: bool = True, first_apply: bool = False) -> Managers:
        found = cls()
        ref = Ref.of(body)
        for entry in dig(body, "metadata", "managedFields") or []:
            fields = entry.get("fieldsV1") or {}
            if (entry.get("manager"), entry.get("operation"), entry.get("subresource")) == (manager, "Apply", None):
                found.ours = fields
                continue
            taken, left = _divide(ref, entry, first_apply) if take else ({}, fields)
            found.taken = union(found.taken, taken)
            if left:
                found.others.append({**entry, "fieldsV1": left})
        return found

    def without_strays(self, body: Object) -> Object:
        wanted = self.ours
        for entry in self.others:
            wanted = union(wanted, entry["fieldsV1"])
        trimmed: Object = without(body, self.taken, wanted)
        return trimmed

    def after_takeover(self, manager: str, api_version: str) -> list[Object]:
        ours = {"manager": manager, "operation": "Apply", "apiVersion": api_version, "fieldsType": "FieldsV1"}
        return [{**ours, "fieldsV1": union(self.ours, self.taken)}, *self.others]


def _divide(ref: Ref, entry: Object, first_apply: bool) -> tuple[Fields, Fields]:
    name, fields = entry.get("manager", ""), entry.get("fieldsV1") or {}
    by_hand = _HAND_TOOL.match(name) or (ref.built_in and not _CONTROLLER.search(name))
    if entry.get("subresource") or not by_hand:
        return {}, fields
    record, rest = split(fields, _LAST_APPLIED)
    if ref.is_a(*_FILLED_IN_BY_OTHERS):
        return record, rest
    left, taken = split(rest, _NEVER_TAKEN)
    # The manifest that was applied before ours is replaced whole, labels included, as a newer one would replace it.
    if not (first_apply and name == _CLIENT_SIDE_APPLY):
        metadata, taken = split(taken, _LABELS_AND_ANNOTATIONS)
        left = union(left, metadata)
    return union(record, taken), left
