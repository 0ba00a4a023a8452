"""Where the programs send traces and metrics. The controller passes the same address to every pool."""

from __future__ import annotations

from collections.abc import Iterator

from ..._kube.objects import Object, dig
from .manifests import Item

_ENDPOINT = "OTEL_EXPORTER_OTLP_ENDPOINT"
_GKE_COLLECTOR = ".gke-managed-otel."


def set_collector(items: list[Item], endpoint: str, problems: list[str]) -> None:
    if not endpoint:
        return
    configs = _configs(items)
    for data in configs:
        data[_ENDPOINT] = endpoint
    if not configs:
        problems.append(
            f"substrate_telemetry_endpoint: no ConfigMap of the install sets {_ENDPOINT}. Check substrate_exclude, "
            "or give the address in substrate_patches"
        )


def collector_notes(items: list[Item], *, on_gke: bool) -> Iterator[str]:
    if not on_gke and any(_GKE_COLLECTOR in data[_ENDPOINT] for data in _configs(items)):
        yield (
            "Traces and metrics are sent to GKE's managed collector, and this cluster is not GKE. "
            "To collect them, set substrate_telemetry_endpoint."
        )


def _configs(items: list[Item]) -> list[Object]:
    maps = (dig(item.body, "data") or {} for item in items if item.ref.is_a("ConfigMap"))
    return [data for data in maps if _ENDPOINT in data]
