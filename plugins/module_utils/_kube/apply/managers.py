"""Decides which fields of other managers become ours.

An apply removes only fields that its own manager holds, so whatever someone else added would otherwise stay for ever.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import reduce

from ..client.mutations import FIELD_MANAGER
from ..objects import LAST_APPLIED, Object, Ref, dig
from .fieldsets import Fields, split, union, without

_CLIENT_SIDE_APPLY = "kubectl-client-side-apply"
# The server's name for whoever wrote an object that has lost its record of managers, as after some restores.
_FORGOTTEN = "before-first-apply"
# A controller can have any name, so only these lose their fields. Whatever a browser sends is Mozilla's.
_HAND_TOOL = re.compile(
    r"kubectl([-.].*)?|oc|k9s|(.+-)?dashboard(-api)?|[Hh]eadlamp(-server)?|octant|GoogleCloudConsole|Mozilla"
    rf"|OpenAPI-Generator|Swagger-Codegen|{re.escape(FIELD_MANAGER)}"
)
# What others set on these is how they get bound, finalized or given credentials.
_FILLED_IN_BY_OTHERS = ("Namespace", "PersistentVolume", "PersistentVolumeClaim", "ServiceAccount")
# With its managers forgotten, a hand edit of one of these cannot be told from a key or a CA that a program stored.
HOLD_OTHERS_KEYS = (
    "Secret",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
    "CustomResourceDefinition",
    "APIService",
)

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
    # The API version in which we last applied it.
    version: str = ""

    @classmethod
    def of(
        cls,
        body: Object,
        manager: str,
        *,
        take: bool = True,
        first_apply: bool = False,
        predecessor: str = "",
        displaced: Fields | None = None,
    ) -> Managers:
        """`predecessor` is an installer whose place we take. `displaced` fields are taken, whoever has them."""
        found = cls(taken=displaced or {})
        ref = Ref.of(body)
        for entry in entries_of(body):
            fields = entry.get("fieldsV1") or {}
            if is_apply_by(entry, manager):
                found.ours, found.version = fields, entry.get("apiVersion", "")
                continue
            taken, left = _divide(ref, entry, first_apply, predecessor) if take else ({}, fields)
            found.taken = union(found.taken, taken)
            if left := split(left, displaced)[1] if displaced else left:
                found.others.append({**entry, "fieldsV1": left})
        return found

    @property
    def theirs(self) -> Fields:
        return reduce(union, (entry["fieldsV1"] for entry in self.others), {})

    @property
    def known(self) -> Fields:
        return reduce(union, (self.ours, self.taken, self.theirs))

    def without_strays(self, body: Object) -> Object:
        trimmed: Object = without(body, self.taken, union(self.ours, self.theirs))
        return trimmed

    def after_takeover(self, manager: str, api_version: str) -> list[Object]:
        ours = {"manager": manager, "operation": "Apply", "apiVersion": api_version, "fieldsType": "FieldsV1"}
        return [{**ours, "fieldsV1": union(self.ours, self.taken)}, *self.others]


def entries_of(body: Object | None) -> list[Object]:
    return dig(body, "metadata", "managedFields") or []


def is_apply_by(entry: Object, manager: str) -> bool:
    return (entry.get("manager"), entry.get("operation"), entry.get("subresource")) == (manager, "Apply", None)


def _divide(ref: Ref, entry: Object, first_apply: bool, predecessor: str) -> tuple[Fields, Fields]:
    name, fields = entry.get("manager", ""), entry.get("fieldsV1") or {}
    by_hand = _HAND_TOOL.fullmatch(name) or name in (_FORGOTTEN, predecessor or _FORGOTTEN)
    if entry.get("subresource") or not by_hand:
        return {}, fields
    record, rest = split(fields, _LAST_APPLIED)
    if ref.is_a(*_FILLED_IN_BY_OTHERS) or (name == _FORGOTTEN and ref.is_a(*HOLD_OTHERS_KEYS)):
        return record, rest
    left, taken = split(rest, _NEVER_TAKEN)
    # The manifest that was applied before ours is replaced whole, labels included, as a newer one would replace it.
    if not (first_apply and name == _CLIENT_SIDE_APPLY):
        metadata, taken = split(taken, _LABELS_AND_ANNOTATIONS)
        left = union(left, metadata)
    return union(record, taken), left
