"""A set can hold the server of a webhook that stands in the way of its other objects."""

from __future__ import annotations

from collections.abc import Iterable

from .._kube.apply.order import WEBHOOK_KINDS
from .._kube.objects import Object, Ref, dig


def admission_webhooks(bodies: Iterable[Object]) -> set[str]:
    configurations = (body for body in bodies if Ref.of(body).is_a(*WEBHOOK_KINDS))
    lists = (body["webhooks"] for body in configurations if isinstance(body.get("webhooks"), list))
    return {str(dig(webhook, "name")) for webhooks in lists for webhook in webhooks}


def converted_groups(bodies: Iterable[Object]) -> set[str]:
    """The API groups whose objects cannot even be read while their webhook is down."""
    definitions = (body for body in bodies if Ref.of(body).is_a("CustomResourceDefinition"))
    return {
        str(dig(body, "spec", "group"))
        for body in definitions
        if dig(body, "spec", "conversion", "strategy") == "Webhook"
    }
