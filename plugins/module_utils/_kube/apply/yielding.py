"""Where a manifest gives way: to a controller that fills in a placeholder, an autoscaler, and admission."""

from __future__ import annotations

import base64
from typing import Any

from ..objects import Object, Ref, annotations_of, dig
from .fieldsets import Fields, all_of, item_with, key_of, split, union, without
from .managers import HOLD_OTHERS_KEYS, Managers, entries_of

_REPLICAS: Fields = {"f:spec": {"f:replicas": {}}}
_CONVERSION_CA: Fields = {"f:spec": {"f:conversion": {"f:webhook": {"f:clientConfig": {"f:caBundle": {}}}}}}
# On these, an empty value denies or selects something, and holds no place.
_GRANT_ACCESS = ("Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "NetworkPolicy")
# With one of these, even a real certificate in the manifest only holds the place.
_ASKS_FOR_A_CA = (
    "cert-manager.io/inject-ca-from",
    "cert-manager.io/inject-apiserver-ca",
    "service.beta.openshift.io/inject-cabundle",
)


def without_placeholders(body: Object, live: Object | None, managers: Managers) -> Object:
    """An apply that leaves a field out does not touch another manager's value of it."""
    ref = Ref.of(body)
    if ref.is_a("ClusterRole") and body.get("aggregationRule"):
        return {key: value for key, value in body.items() if key != "rules"}
    if ref.is_a("CustomResourceDefinition") and _is_dummy(
        dig(body, "spec", "conversion", "webhook", "clientConfig", "caBundle")
    ):
        body = without(body, _CONVERSION_CA, {})  # It would never be served.
    if not live or ref.is_a(*_GRANT_ACCESS):
        return body
    theirs = all_of(live) if not entries_of(live) and ref.is_a(*HOLD_OTHERS_KEYS) else managers.theirs
    if "f:stringData" in theirs:  # The server stores these in `data`, and does not note that for an apply.
        theirs = union(theirs, {"f:data": theirs["f:stringData"]})
    theirs.pop("f:status", None)
    any_ca = any(name.startswith(_ASKS_FOR_A_CA) for name in annotations_of(body))
    trimmed: Object = _given_way(body, live, theirs, managers.ours, any_ca)
    return trimmed


def drops_replicas(body: Object, managers: Managers) -> bool:
    """Leaving out a count that we still hold would reset it. An autoscaler takes it from us when it first scales."""
    return "replicas" not in (body.get("spec") or {}) and bool(split(managers.ours, _REPLICAS)[0])


def with_live_replicas(body: Object, live: Object) -> Object:
    count = dig(live, "spec", "replicas")
    return body if count is None else {**body, "spec": {**(body.get("spec") or {}), "replicas": count}}


def as_admitted(declared: Any, live: Any, created: Any, ours: Fields) -> Any:
    """`declared`, with the live value of each of our fields that would get that value if the object were created."""
    if not ours.keys() - {"."}:
        return live if live is not None and live == created else declared
    if isinstance(declared, dict):
        return {
            name: as_admitted(child, dig(live, name), dig(created, name), ours[key])
            if (key := f"f:{name}") in ours
            else child
            for name, child in declared.items()
        }
    if isinstance(declared, list):
        keyed = [(key_of(item, ours), item) for item in declared]
        return [
            as_admitted(item, item_with(key, live), item_with(key, created), ours[key]) if key else item
            for key, item in keyed
        ]
    return declared


def _given_way(declared: Any, live: Any, theirs: Fields, ours: Fields, any_ca: bool) -> Any:
    if theirs and isinstance(declared, list):
        keyed = [(key_of(item, theirs), item) for item in declared]
        return [
            _given_way(item, item_with(key, live), theirs[key], ours.get(key, {}), any_ca) if key else item
            for key, item in keyed
        ]
    if not theirs or not isinstance(declared, dict):
        return declared
    result = {}
    for name, value in declared.items():
        key, filled = f"f:{name}", dig(live, name)
        holds_place = value in ("", [], {}) or (name == "caBundle" and (any_ca or _is_dummy(value)))
        if not (holds_place and filled and theirs.get(key) == {}):
            result[name] = _given_way(value, filled, theirs.get(key, {}), ours.get(key, {}), any_ca)
        elif key in ours:  # Leaving out what we still hold could delete it.
            result[name] = filled
    return result


def _is_dummy(bundle: object) -> bool:
    """Text that is not base64 is a mistake, which the server should get to refuse."""
    try:
        return isinstance(bundle, str) and b"-----BEGIN CERTIFICATE-----" not in base64.b64decode(
            "".join(bundle.split()), validate=True
        )
    except ValueError:
        return False
