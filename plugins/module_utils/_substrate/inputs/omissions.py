"""Forgetting one of these variables would remove or replace what it asked for, so once given it must stay given."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ..._core.inputs import Input

ALL_LINUX_NODES = {"kubernetes.io/os": "linux"}
UPSTREAMS_COLLECTOR = "default"
_SELECTOR = "substrate_node_selector"
# Each with the value that drops what it asked for.
_STICKY = {
    "substrate_database": "{}",
    "substrate_snapshots": "{}",
    "substrate_worker_pools": "[]",
    "substrate_sandbox_configs": "[]",
    "substrate_exclude": "[]",
    "substrate_patches": "[]",
    "substrate_image_pull_secrets": "[]",
    "substrate_jwt_providers": "[]",
    "substrate_telemetry_endpoint": UPSTREAMS_COLLECTOR,
}


def given_variables(variables: Input) -> tuple[str, ...]:
    """For the record, which has the selector in a field of its own."""
    # Read apart, so that a mistake is not reported twice.
    values = {name: Input(variables[name].value).parsed() for name in _STICKY}
    return tuple(name for name, value in values.items() if value not in (None, "", [], {}, _STICKY[name]))


def unset_variables(variables: Input) -> set[str]:
    return {name for name in (*_STICKY, _SELECTOR) if not variables[name].given}


def forgotten(unset: Collection[str], given: Collection[str], node_selector: Mapping[str, str]) -> Iterator[str]:
    """`given` and `node_selector` are as recorded."""
    for name in given:
        if name in unset:
            yield (
                f"{name} is unset, but the install was made with it. Set it as before, or give it the value "
                f"{_STICKY.get(name, '{}')} to drop what it asked for"
            )
    if _SELECTOR in unset and node_selector != ALL_LINUX_NODES:
        labels = ", ".join(f"{key}={value}" for key, value in node_selector.items())
        yield (
            f"{_SELECTOR} is unset, but the install was made with it ({labels}). Set it as before, or give it the "
            "value {} to run atelet, as root, on every Linux node"
        )
