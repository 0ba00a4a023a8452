"""Where a manifest gives way: to a controller that fills in a placeholder, an autoscaler, and admission."""

from __future__ import annotations

import base64
from typing import Any

from ..objects import Object, Ref, annotations_of, dig
from .fieldsets import Fields, item_with, key_of, split
from .managers import Managers

_REPLICAS: Fields = {"f:spec": {"f:replicas": {}}}
_CONVERSION_CA: Fields = {"f:spec": {"f:conversion": {"f:webhook": {"f:clientConfig": {"f:caBundle": {}}}}}}
# With one of these, even a real certificate in the manifest only holds the place.
_ASKS_FOR_A_CA = (
    "cert-manager.io/inject-ca-from",
    "cert-manager.io/inject-apiserver-ca",
    "service.beta.openshift.io/inject-cabundle",
)


def without_placeholders(body: Object, managers: Managers) -> Object:
    """An apply that leaves a field out does not touch another manager's value of it."""
    ref = Ref.of(body)
    if ref.is_a("ClusterRole") and body.get("aggregationRule"):
        return {key: value for key, value in body.items() if key != "rules"}
    if ref.is_a("CustomResourceDefinition"):  # It is never served while its CA is a dummy, so that is not even sent.
        body = _without_dummy_cas(body, _CONVERSION_CA, any_ca=False)
    if not (theirs := managers.theirs):
        return body
    if ref.is_a("Secret", "ConfigMap") and (filled := theirs.get("f:data")) and body.get("data"):
        return {
            **body,
            "data": {key: value for key, value in body["data"].items() if value or f"f:{key}" not in filled},
        }
    injected = any(name.startswith(_ASKS_FOR_A_CA) for name in annotations_of(body))
    trimmed: Object = _without_dummy_cas(body, theirs, any_ca=injected)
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


def _without_dummy_cas(value: Any, where: Fields, *, any_ca: bool) -> Any:
    if not where:
        return value
    if isinstance(value, list):
        return [_without_dummy_cas(item, where.get(key_of(item, where), {}), any_ca=any_ca) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: _without_dummy_cas(child, where.get(f"f:{name}", {}), any_ca=any_ca)
        for name, child in value.items()
        if not (name == "caBundle" and "f:caBundle" in where and (any_ca or _is_dummy(child)))
    }


def _is_dummy(bundle: object) -> bool:
    """Text that is not base64 is a mistake, which the server should get to refuse."""
    try:
        return isinstance(bundle, str) and b"-----BEGIN CERTIFICATE-----" not in base64.b64decode(
            "".join(bundle.split()), validate=True
        )
    except ValueError:
        return False
