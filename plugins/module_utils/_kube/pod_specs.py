"""The pod spec inside an object, and the Secrets and ConfigMaps that it reads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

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
    return [*(spec.get("containers") or []), *(spec.get("initContainers") or [])]


def projected_sources(body: Object) -> list[Object]:
    volumes = pod_spec(body).get("volumes") or []
    return [source for volume in volumes for source in dig(volume, "projected", "sources") or []]


def needs(body: Object) -> Iterator[Need]:
    namespace = body["metadata"].get("namespace", "")

    def need(kind: str, source: Object | None) -> Iterator[Need]:
        if source:
            keys = [source["key"]] if "key" in source else [item["key"] for item in source.get("items") or []]
            name = source.get("name") or source.get("secretName") or ""
            yield Need(Ref("v1", kind, name, namespace), tuple(keys), bool(source.get("optional")))

    for source in (*(pod_spec(body).get("volumes") or []), *projected_sources(body)):
        yield from need("Secret", source.get("secret"))
        yield from need("ConfigMap", source.get("configMap"))
    for container in containers(body):
        for source in container.get("envFrom") or []:
            yield from need("Secret", source.get("secretRef"))
            yield from need("ConfigMap", source.get("configMapRef"))
        for variable in container.get("env") or []:
            yield from need("Secret", dig(variable, "valueFrom", "secretKeyRef"))
            yield from need("ConfigMap", dig(variable, "valueFrom", "configMapKeyRef"))
