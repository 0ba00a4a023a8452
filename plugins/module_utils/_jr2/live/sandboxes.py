"""What running Sandboxes use. They are never restarted for us, so what they mount must stay."""

from __future__ import annotations

from collections.abc import Iterator

from ..._kube.objects import Object, dig, labels_of
from ..upstream.release import SANDBOX_POD_LABEL
from .observation import Observation


def sandbox_names(seen: Observation) -> list[str]:
    by_pod = {labels_of(pod)[SANDBOX_POD_LABEL] for pod in seen.sandbox_pods}
    return sorted(by_pod | {sandbox["metadata"]["name"] for sandbox in seen.sandboxes})


def users_of(seen: Observation, kind: str, name: str, key: str = "") -> list[str]:
    """The Sandboxes that mount this Secret or ConfigMap. With `key`, those that ask for that key by name."""
    return sorted({labels_of(pod)[SANDBOX_POD_LABEL] for pod in seen.sandbox_pods if mounts(pod, kind, name, key)})


def mounts(pod: Object, kind: str, name: str, key: str = "") -> bool:
    """`pod` can also be a pod template."""
    return kind in ("Secret", "ConfigMap") and any(
        (source.get("secretName") or source.get("name")) == name
        and (not key or key in (item["key"] for item in source.get("items") or []))
        for source in _sources(pod, kind)
    )


def _sources(pod: Object, kind: str) -> Iterator[Object]:
    field = "secret" if kind == "Secret" else "configMap"
    for volume in dig(pod, "spec", "volumes") or []:
        for holder in (volume, *(dig(volume, "projected", "sources") or [])):
            if field in holder:
                yield holder[field]
