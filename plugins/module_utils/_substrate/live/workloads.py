"""Looks inside objects that run pods."""

from __future__ import annotations

from ..._kube.objects import Object, dig
from ..._kube.pod_specs import Need as Need
from ..._kube.pod_specs import containers as containers
from ..._kube.pod_specs import needs as needs
from ..._kube.pod_specs import pod_spec as pod_spec
from ..._kube.pod_specs import projected_sources as projected_sources


def images(body: Object) -> dict[str, str]:
    return {container["name"]: container.get("image", "") for container in containers(body)}


def selector(body: Object) -> str:
    return ",".join(f"{key}={value}" for key, value in (dig(body, "spec", "selector", "matchLabels") or {}).items())


def node_of(pod: Object) -> str:
    return dig(pod, "spec", "nodeName") or ""


def has_ended(pod: Object) -> bool:
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def repository(image: str) -> str:
    name = image.partition("@")[0]
    return name.rpartition(":")[0] if ":" in name.rpartition("/")[2] else name


def digest(image: str) -> str:
    return image.partition("@")[2]
