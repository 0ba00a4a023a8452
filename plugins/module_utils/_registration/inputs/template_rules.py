"""The rules of CreateActorTemplate. The server has no dry run, and a batch cannot take a template back."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..._kube.objects import DNS_LABEL
from ..._upstream.schema import Message, UnknownShape, field_of

# A path, and what is wrong there. Neither holds a value.
Problems = Iterator[tuple[str, str]]

PROBE = "wakeup_probe|readyz"
SNAPSHOTS = "snapshot_config|snapshots_config"
FULL, _DATA = 1, 2
_LABEL = (DNS_LABEL, "must be lowercase letters, digits and hyphens, at most 63")
_IMAGE = (r"\S{1,440}@\w+:[0-9a-f]{64,}", "must end in a digest")
_QUANTITY = (
    r"\+?(?=[0-9.]*[1-9])([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?",
    "must be a positive quantity, such as 500m or 1Gi",
)
_STEP = r"(?!\.\.?(/|\Z))[^/:]+"
_LABEL_WORD = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_BUCKET = (r"\w+://[^/?#@]+(/[^?#]*)?", "must be a bucket's URI, such as gs://bucket/path, with no login or query")


def broken_rules(template: Message) -> Problems:
    for part in ("atespace", "name"):
        yield from _text(f"metadata.{part}", getattr(template.metadata, part), *_LABEL)
    labels = _optional(template, {}, "worker_selector", "match_labels")
    yield from _list("workerSelector.matchLabels", list(labels), 10)
    if not all(
        re.fullmatch(rf"([-a-z0-9.]{{1,253}}/)?{_LABEL_WORD}=({_LABEL_WORD})?", f"{key}={labels[key]}")
        for key in labels
    ):
        yield "workerSelector.matchLabels", "must hold Kubernetes labels"
    if not template.containers:
        yield "containers", "is required"
    yield from _list("containers", template.containers, 10, unique="name")
    for index, container in enumerate(template.containers):
        yield from _under(f"containers[{index}]", _container(container, {each.name for each in template.volumes}))
    yield from _list("volumes", template.volumes, 32, unique="name")
    for index, volume in enumerate(template.volumes):
        if sum(bool(field.message_type) for field, _ in volume.ListFields()) != 1:
            yield f"volumes[{index}]", "needs exactly one source, such as durableDir: {}"
        yield from _under(f"volumes[{index}]", _volume(volume))
    yield from _limits(template)
    snapshots = field_of(template, SNAPSHOTS)
    yield from _text("snapshotConfig.storageLocation", snapshots.storage_location, *_BUCKET)
    if (snapshots.on_pause, snapshots.on_commit) == (_DATA, FULL):
        yield "snapshotConfig.onCommit", "cannot be a full snapshot while onPause saves only data"
    for path, name in (("sandboxClass", "sandbox_class"), ("configName", "config_name")):
        if not field_of(template, "sandbox_config", name):
            yield f"sandboxConfig.{path}", "is required"


def _container(container: Message, volumes: set[str]) -> Problems:
    yield from _text("name", container.name, *_LABEL)
    yield from _text("image", container.image, *_IMAGE)
    for name in ("command", "args"):
        yield from _list(name, getattr(container, name), 64)
        if any(len(word) > 4096 for word in getattr(container, name)):
            yield name, "has an entry of more than 4096 characters"
    yield from _list("env", container.env, 32, unique="name")
    for index, variable in enumerate(container.env):
        yield from _text(f"env[{index}].name", variable.name, "[ -<>-~]{1,256}", "must be printable ASCII with no =")
        if len(variable.value) > 32768:
            yield f"env[{index}].value", "is longer than 32768 characters"
    yield from _mounts(container.volume_mounts, volumes)
    for field, probe in container.ListFields():
        if field.name in PROBE.split("|"):
            yield from _under(field.json_name, _probe(probe))
    for name in ("add", "drop"):
        words, path = _optional(container, (), "security_context", "capabilities", name), "securityContext.capabilities"
        yield from _list(f"{path}.{name}", words, 64)
        if not all(re.fullmatch("(?!CAP_)[A-Z][A-Z0-9_]*", word) and (name, word) != ("add", "ALL") for word in words):
            yield f"{path}.{name}", "must be in capitals with no CAP_, and only drop takes ALL"
    yield from _limits(container)


def _mounts(mounts: Sequence[Message], volumes: set[str]) -> Problems:
    yield from _list("volumeMounts", mounts, 32, unique="mount_path")
    for index, mount in enumerate(mounts):
        path = f"volumeMounts[{index}].mountPath"
        if mount.name not in volumes:
            yield f"volumeMounts[{index}].name", "is not among the volumes"
        elif any(other.mount_path and mount.mount_path.startswith(f"{other.mount_path}/") for other in mounts):
            yield path, "is inside another mount"
        else:
            yield from _text(path, mount.mount_path, f"(/{_STEP})+", "must be a clean absolute path with no colon")


def _probe(probe: Message) -> Problems:
    if not 0 < probe.http_get.port < 65536:
        yield "httpGet.port", "must be from 1 to 65535"
    if not re.fullmatch("(/[^?#]*)?", probe.http_get.path):
        yield "httpGet.path", "must start with / and have no query"
    if not 0 <= probe.timeout_seconds <= 3600:
        yield "timeoutSeconds", "must be from 1 to 3600"


def _volume(volume: Message) -> Problems:
    yield from _text("name", volume.name, *_LABEL)
    sources = {field.name: value for field, value in volume.ListFields()}
    if "image" in sources:
        yield from _text("image.reference", volume.image.reference, *_IMAGE)
    if "external_volume_template" in sources:
        disk = volume.external_volume_template
        yield from _text("externalVolumeTemplate.capacity", disk.capacity, *_QUANTITY)
        if not disk.storage_class_name:
            yield "externalVolumeTemplate.storageClassName", "is required"
    data_sources = _optional(volume, (), "system_info", "data_sources")
    yield from _list("systemInfo.dataSources", data_sources, 8)
    for index, source in enumerate(data_sources):
        if len(source.ListFields()) != 1:
            yield f"systemInfo.dataSources[{index}]", "needs exactly one source, such as actorMetadata"
        files = [*_optional(source, (), "actor_metadata", "items")]
        files += [value for field, value in source.ListFields() if field.name == "trust_bundle"]
        if not all(re.fullmatch(f"{_STEP}(/{_STEP})*", file.path.replace(":", "_")) for file in files):
            yield f"systemInfo.dataSources[{index}]", "needs a clean relative path for each file"


def _limits(owner: Message) -> Problems:
    resources = _optional(owner, None, "resources")
    field = resources and resources.DESCRIPTOR.fields_by_name.get("limits")
    if field and {"name", "quantity"} <= set(field.message_type.fields_by_name):
        yield from _list("resources.limits", resources.limits, 2, unique="name")
        for index, limit in enumerate(resources.limits):
            yield from _text(f"resources.limits[{index}].name", limit.name, "cpu|memory", "must be cpu or memory")
            yield from _text(f"resources.limits[{index}].quantity", limit.quantity, *_QUANTITY)


def _text(path: str, text: str, pattern: str, problem: str) -> Problems:
    if not re.fullmatch(pattern, text):
        yield path, problem if text else "is required"


def _list(path: str, items: Sequence[Any], most: int, unique: str = "") -> Problems:
    if len(items) > most:
        yield path, f"has more than {most} entries"
    if unique and len({getattr(item, unique) for item in items}) < len(items):
        yield path, f"has two entries with the same {unique.replace('_', ' ')}"


def _under(prefix: str, problems: Iterable[tuple[str, str]]) -> Problems:
    return ((f"{prefix}.{path}", problem) for path, problem in problems)


def _optional(message: Message, otherwise: Any, *path: str) -> Any:
    """Where a proto has no such field, a document cannot have set it."""
    try:
        return field_of(message, *path)
    except UnknownShape:
        return otherwise
