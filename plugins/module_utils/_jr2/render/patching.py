"""Applies `jr2_patches`."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import replace

from ..._kube.merging import merged
from ..._kube.objects import DOMAIN, Object, Ref
from ..._kube.patches import Patch, merge_keys, patched
from ..._kube.pod_specs import needs
from ..guards.patches import forbidden_changes
from ..upstream import release
from .context import Context

# On a pod template: a digest of what patches put into the ConfigMaps that it reads, so that a change rolls it.
PATCHED_CONFIG = f"{DOMAIN}/patched-config"


def with_patches(context: Context, body: Object) -> Object:
    """A patch that is refused is left out, and its problem is added to the context."""
    patches = (replace(patch, warn=context.warnings.append) for patch in context.settings.patches)
    body = with_allowed(patches, body, context.problems)
    reads_patched = Ref.of(body).is_a(*release.WORKLOAD_KINDS) and _patched_reads(context, body)
    if not reads_patched:
        return body
    digest = release.short_hash(json.dumps(reads_patched, sort_keys=True, default=str), 16)
    stamped: Object = merged(body, {"spec": {"template": {"metadata": {"annotations": {PATCHED_CONFIG: digest}}}}}, {})
    return stamped


def with_allowed(patches: Iterable[Patch], body: Object, refused: list[str]) -> Object:
    """Those that target it. What is wrong with the others of them is added to `refused`."""
    ref = Ref.of(body)
    for patch in (patch for patch in patches if patch.targets(ref)):
        problems: list[str] = []
        result = patched(body, [patch], merge_keys(ref), problems)
        problems += [f"{patch.path}: cannot change {what}" for what in forbidden_changes(body, result)]
        refused += problems
        if not problems:
            body = {**body, "metadata": result["metadata"]} if ref.is_a("Secret") else result
    return body


def with_patched_metadata(context: Context, body: Object) -> Object:
    """For a check's copies: a policy that wants a label on every Secret wants it on those too."""
    return {**body, "metadata": with_patches(context, body)["metadata"]}


def patched_data(context: Context, ref: Ref, part: str = "data") -> Object:
    """What the patches set in a ConfigMap. It does not depend on that ConfigMap's layer being planned."""
    given = (patch.patch.get(part) for patch in context.settings.patches if patch.targets(ref))
    return {
        key: None if text is None else str(text)
        for data in given
        if isinstance(data, dict)
        for key, text in data.items()
    }


def _patched_reads(context: Context, workload: Object) -> Object:
    if not any(patch.kind == "ConfigMap" for patch in context.settings.patches):
        return {}
    return {
        f"{need.ref.name}/{key}": text
        for need in needs(workload)
        for part in ("data", "binaryData")
        for key, text in patched_data(context, need.ref, part).items()
        if not need.keys or key in need.keys
    }
