"""An ActorTemplate as `kubectl ate create actor-template` takes it, and as the server stores it."""

from __future__ import annotations

from dataclasses import replace

from ..._core.inputs import Input
from ..._upstream.schema import Message, Schema, field_of
from ..canonical import digest_of
from ..records import TEMPLATE, Key, Record
from .parsing import fill
from .template_rules import FULL, PROBE, SNAPSHOTS, broken_rules

_COLD_BOOT = 1
_PROBE_SECONDS = 30
# Upstream changed this default when it renamed the probe.
_PATH, _PATH_OF_READYZ = "/", "/readyz"


def read_template(schema: Schema, source: Input) -> Record:
    message = schema.message("ateapi.ActorTemplate")()
    earlier = len(source.problems)
    if "apiVersion" in source or "spec" in source:
        source.complain(
            "is a Kubernetes manifest. An ActorTemplate has no apiVersion, kind or spec: move spec's fields up"
        )
    else:
        fill(message, source, ignored=("status",))
    record, request = template_record(message), _with_defaults(message, "")
    if len(source.problems) == earlier:
        for path, problem in broken_rules(request):
            source[path].complain(problem)
    if request == record.message:
        return replace(record, request=request)
    _, other_path = _default_paths(message)
    return replace(record, request=request, other_digest=digest_of(_with_defaults(message, other_path)))


def template_record(given: Message) -> Record:
    message = _with_defaults(given, _default_paths(given)[0])
    key = Key(TEMPLATE, given.metadata.atespace, given.metadata.name)
    return Record(key, digest_of(message), given.metadata.uid, message, given.status)


def _default_paths(template: Message) -> tuple[str, str]:
    """This proto's default for a probe's path, and the other one."""
    is_earlier = "readyz" in template.DESCRIPTOR.fields_by_name["containers"].message_type.fields_by_name
    return (_PATH_OF_READYZ, _PATH) if is_earlier else (_PATH, _PATH_OF_READYZ)


def _with_defaults(given: Message, probe_path: str) -> Message:
    """A copy, without what the server sets."""
    message = type(given)()
    message.CopyFrom(given)
    message.ClearField("status")
    message.ClearField("metadata")
    message.metadata.atespace, message.metadata.name = given.metadata.atespace, given.metadata.name
    snapshots = field_of(message, SNAPSHOTS)
    snapshots.on_pause = field_of(snapshots, "on_pause") or FULL
    snapshots.on_commit = field_of(snapshots, "on_commit") or FULL
    snapshots.on_resume.from_data = field_of(snapshots, "on_resume", "from_data") or _COLD_BOOT
    for container in message.containers:
        probe = field_of(container, PROBE)
        if probe.HasField("http_get"):
            probe.timeout_seconds = probe.timeout_seconds or _PROBE_SECONDS
            probe.http_get.path = probe.http_get.path or probe_path
    return message
