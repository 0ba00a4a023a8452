"""An ActorTemplate as `kubectl ate create actor-template` takes it, and as the server stores it."""

from __future__ import annotations

import re

from ..._core.inputs import Input
from ..._kube.objects import DNS_LABEL
from ..._upstream.schema import Message, Schema, field_of
from ..canonical import digest_of
from ..records import TEMPLATE, Key, Record
from .parsing import fill

_FULL, _DATA, _COLD_BOOT = 1, 2, 1
_PROBE_SECONDS = 30
_SNAPSHOTS = "snapshot_config|snapshots_config"


def read_template(schema: Schema, source: Input) -> Record:
    message = schema.message("ateapi.ActorTemplate")()
    earlier = len(source.problems)
    if "apiVersion" in source or "spec" in source:
        source.complain(
            "is a Kubernetes manifest. An ActorTemplate has no apiVersion, kind or spec: move spec's fields up"
        )
    else:
        fill(message, source, ignored=("status",))
    record = template_record(message)
    if len(source.problems) == earlier:
        _check(record.message, source)
    return record


def template_record(given: Message) -> Record:
    message = type(given)()
    message.CopyFrom(given)
    message.ClearField("status")
    message.ClearField("metadata")
    key = Key(TEMPLATE, given.metadata.atespace, given.metadata.name)
    message.metadata.atespace, message.metadata.name = key.atespace, key.name
    _fill_defaults(message)
    return Record(key, digest_of(message), given.metadata.uid, message, given.status)


def env_values(message: Message) -> list[str]:
    return [variable.value for container in message.containers for variable in container.env]


def _fill_defaults(message: Message) -> None:
    snapshots = field_of(message, _SNAPSHOTS)
    snapshots.on_pause = field_of(snapshots, "on_pause") or _FULL
    snapshots.on_commit = field_of(snapshots, "on_commit") or _FULL
    snapshots.on_resume.from_data = field_of(snapshots, "on_resume", "from_data") or _COLD_BOOT
    for container in message.containers:
        probe = field_of(container, "wakeup_probe|readyz")
        if probe.HasField("http_get"):
            probe.timeout_seconds = probe.timeout_seconds or _PROBE_SECONDS
            probe.http_get.path = probe.http_get.path or "/"


def _check(message: Message, source: Input) -> None:
    """The server has no dry run, and a batch cannot take a template back. So the likeliest refusals are made here."""

    def need(condition: object, path: str, problem: str = "is required") -> None:
        if not condition:
            source[path].complain(problem)

    for part in ("atespace", "name"):
        label = Input(getattr(message.metadata, part), source["metadata"][part].path, source.problems)
        label.matching(DNS_LABEL, "lowercase letters, digits and hyphens, at most 63", required=True)
    need(message.containers, "containers")
    volumes = {volume.name for volume in message.volumes}
    for index, volume in enumerate(message.volumes):
        sources = [field for field, _ in volume.ListFields() if field.message_type]
        need(len(sources) == 1, f"volumes[{index}]", "needs exactly one source, such as durableDir: {}")
    for index, container in enumerate(message.containers):
        need(container.name, f"containers[{index}].name")
        need(re.search(r"@\w+:[0-9a-f]{64,}\Z", container.image), f"containers[{index}].image", "must end in a digest")
        for number, mount in enumerate(container.volume_mounts):
            need(mount.name in volumes, f"containers[{index}].volumeMounts[{number}].name", "is not among the volumes")
    snapshots = field_of(message, _SNAPSHOTS)
    need(snapshots.storage_location, "snapshotConfig.storageLocation")
    need((snapshots.on_pause, snapshots.on_commit) != (_DATA, _FULL), "snapshotConfig.onCommit", "must be as onPause")
    need(field_of(message, "sandbox_config", "sandbox_class"), "sandboxConfig.sandboxClass")
    need(field_of(message, "sandbox_config", "config_name"), "sandboxConfig.configName")
