"""Reads `jr2_sandbox`."""

from __future__ import annotations

from ..._core.inputs import Input
from ..._kube.objects import Object
from .shapes import present


def read_placement(sandbox: Input) -> Object:
    sandbox.fields("nodeSelector", "tolerations", "resources")
    return read_nodes(sandbox)


def read_nodes(source: Input) -> Object:
    return present(
        nodeSelector=source["nodeSelector"].text_map() or None,
        tolerations=[_toleration(item) for item in source["tolerations"].items()] or None,
    )


def read_limits(sandbox: Input) -> Object:
    limits = sandbox["resources"].fields("limits")["limits"].fields("memory", "cpu")
    return {key: str(value.value) for key, value in limits.entries() if value.given}


def _toleration(source: Input) -> Object:
    source.fields("key", "operator", "value", "effect", "tolerationSeconds")
    return present(
        key=source["key"].text(),
        operator=source["operator"].choice(("Equal", "Exists")),
        value=source["value"].text(),
        effect=source["effect"].choice(("NoSchedule", "PreferNoSchedule", "NoExecute")),
        tolerationSeconds=source["tolerationSeconds"].integer(),
    )
