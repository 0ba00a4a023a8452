"""A template's readiness, which is its golden snapshot's. These are pure functions."""

from __future__ import annotations

from ..._readiness.verdict import Verdict
from ..._upstream.schema import UnknownShape, field_of
from ..._upstream.substrate_records import Worker
from ..records import Record


def golden_verdict(template: Record) -> Verdict:
    try:
        status = field_of(template.status, "golden_snapshot_status")
        made, error = field_of(status, "golden_tag|golden_snapshot"), field_of(status, "error_message")
    except UnknownShape as shape:
        return Verdict("unknown", f"its golden snapshot's state cannot be read. {shape}")
    if made.ByteSize():
        return Verdict("ready", "its golden snapshot is made")
    if error:
        return Verdict("failed", f"its golden snapshot failed: {error}")
    return Verdict("pending", "its golden snapshot is not made yet")


def likely_cause(template: Record, workers: list[Worker]) -> str:
    labels = dict(field_of(template.message, "worker_selector", "match_labels"))
    config = template.message.sandbox_config
    value = config.DESCRIPTOR.fields_by_name["sandbox_class"].enum_type.values_by_number.get(config.sandbox_class)
    sandbox = value.name.removeprefix("SANDBOX_CLASS_").lower() if value else "unknown"
    fitting = [w for w in workers if w.sandbox_class == sandbox and labels.items() <= w.labels.items()]
    active = [worker for worker in fitting if worker.state == "ACTIVE"]
    if not fitting:
        selector = ",".join(f"{key}={value}" for key, value in sorted(labels.items()))
        return f"no {sandbox} WorkerPool{f' with the labels {selector}' if labels else ''} has a worker"
    if not active:
        return "every matching worker is draining"
    if not any(worker.has_reported for worker in active):
        return "no matching worker has reported its capacity yet"
    busy = sum(worker.actors > 0 for worker in active)
    return (
        f"{busy} of {len(active)} matching workers are busy. It needs a free one, the image, the assets of the "
        f"SandboxConfig {config.config_name}, the bucket, and its probes to answer"
    )
