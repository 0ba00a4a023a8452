"""The pod spec inside an object, and the Secrets and ConfigMaps that it reads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .objects import Object, Ref, dig


@dataclass(frozen=True)
class Need:
    """A Secret or ConfigMap that a pod reads."""

    ref: Ref
    keys: tuple[str, ...]
    optional: bool


def pod_spec(body: Object) -> Object:
    """Empty for an object that runs no pod."""
    if not Ref.of(body).built_in:
        return {}
    if body["kind"] == "Pod":
        return body.get("spec") or {}
    spec = dig(body, "spec", "jobTemplate", "spec") or body.get("spec")
    return dig(spec, "template", "spec") or {}


def containers(body: Object) -> list[Object]:
    spec = pod_spec(body)
    return [*maps_at(spec, "containers"), *maps_at(spec, "initContainers")]


def projected_sources(body: Object) -> list[Object]:
    return [
        source for volume in maps_at(pod_spec(body), "volumes") for source in maps_at(volume, "projected", "sources")
    ]


def needs(body: Object) -> Iterator[Need]:
    namespace = body["metadata"].get("namespace", "")

    def need(kind: str, source: Any) -> Iterator[Need]:
        if source and isinstance(source, dict):
            keys = [each["key"] for each in (source, *maps_at(source, "items")) if "key" in each]
            name = source.get("name") or source.get("secretName") or ""
            yield Need(Ref("v1", kind, name, namespace), tuple(keys), bool(source.get("optional")))

    for source in (*maps_at(pod_spec(body), "volumes"), *projected_sources(body)):
        yield from need("Secret", source.get("secret"))
        yield from need("ConfigMap", source.get("configMap"))
    for container in containers(body):
        for source in maps_at(container, "envFrom"):
            yield from need("Secret", source.get("secretRef"))
            yield from need("ConfigMap", source.get("configMapRef"))
        for variable in maps_at(container, "env"):
            yield from need("Secret", dig(variable, "valueFrom", "secretKeyRef"))
            yield from need("ConfigMap", dig(variable, "valueFrom", "configMapKeyRef"))


def maps_at(holder: Any, *path: str) -> list[Object]:
    """A patch can leave any shape here, and it is the API server that names the mistake."""
    found = dig(holder, *path)
    return [entry for entry in found if isinstance(entry, dict)] if isinstance(found, list) else []
