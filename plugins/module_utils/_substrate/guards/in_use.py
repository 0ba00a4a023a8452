"""A template cannot start an actor without the SandboxConfig that it names, so no verb removes such a config."""

from __future__ import annotations

from dataclasses import replace

from ..._kube.apply.plan import Change
from ..live.retained import Retained, read_templates
from ..steps.run import Run


def sparing_configs(run: Run, removals: list[Change], retained: Retained | None = None) -> list[Change]:
    """A spared config stays on record, and the first run that finds it unused removes it."""
    doomed = [change for change in removals if change.ref.kind == "SandboxConfig" and change.writes]
    if not doomed:
        return removals
    retained = retained or read_templates(run)
    return [
        replace(change, outcome="kept", reason=reason, postponed=True)
        if change in doomed and (reason := retained.needs_config(change.ref.name))
        else change
        for change in removals
    ]
