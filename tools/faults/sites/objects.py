"""Readings of Kubernetes' objects that every platform needs."""

import base64
import json

from ..admin import Object, is_there, title, uid

_BUILT_IN = {"ServiceAccount/default", "ConfigMap/kube-root-ca.crt"}


def secret_data(secret: Object | None) -> dict[str, str]:
    return {name: base64.b64decode(value).decode() for name, value in (secret or {}).get("data", {}).items()}


def identities(objects: list[Object]) -> dict[str, str]:
    return {title(body): uid(body) for body in objects if is_there(body)}


def recorded(inventory: Object | None) -> set[str]:
    """With the inventory itself."""
    if inventory is None:
        return set()
    entries = json.loads(inventory["data"]["inventory.json"])["objects"]
    return {title(inventory), *(f"{entry['kind']}/{entry['name']}" for entry in entries)}


def unrecorded(objects: list[Object], inventory: Object | None) -> set[str]:
    """Apart from those that Kubernetes makes, or will remove."""
    standing = (body for body in objects if is_there(body) and not body["metadata"].get("ownerReferences"))
    return set(map(title, standing)) - recorded(inventory) - _BUILT_IN


def abandoned(leases: list[Object], inventory: Object | None) -> set[str]:
    """A dead run's Lease goes with the next write to its inventory. With no inventory, none is to come."""
    return set() if inventory else set(map(title, leases))
