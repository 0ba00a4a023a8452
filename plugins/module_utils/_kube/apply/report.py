"""Turns changes into a task's result and its diff. Secrets are compared first and masked afterwards."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterable
from typing import Any

from ..._core.libraries import may_be_missing
from ..._core.task import Task
from ..comparison import content
from ..objects import LAST_APPLIED, Object, Ref, dig
from ..secret_manifests import METADATA_FIELDS, SECRET_FIELDS
from .plan import Change

with may_be_missing(globals(), "yaml"):
    import yaml

_LONGEST_SHOWN = 20_000


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        if len(text) > _LONGEST_SHOWN:
            text = f"({len(text)} characters, sha256 {hashlib.sha256(text.encode()).hexdigest()[:12]})"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


class Report:
    """One outcome for each object. A write stays reported when a later plan finds the object unchanged."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._entries: dict[Ref, dict[str, str]] = {}
        task.result["objects"] = []

    def add(self, changes: Iterable[Change]) -> None:
        result = self._task.result
        for change in changes:
            entry = self._entries.get(change.ref)
            if entry is None:
                entry = self._entries[change.ref] = change.ref.as_result()
                result["objects"].append(entry)
            if entry.get("outcome") not in ("created", "updated"):
                entry.update(describe(change))
            if change.writes:
                result["changed"] = True
                if self._task.diff_mode:
                    result.setdefault("diff", []).append(diff(change))

    def summary(self) -> str:
        return tally(self._entries.values())


def describe(change: Change) -> dict[str, str]:
    extra = {"layer": change.layer, "reason": change.reason}
    return {**change.ref.as_result(), "outcome": change.outcome, **{key: text for key, text in extra.items() if text}}


def tally(entries: Iterable[dict[str, str]]) -> str:
    counts = Counter(entry["outcome"] for entry in entries)
    return ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items())) or "no objects"


def diff(change: Change) -> dict[str, str]:
    before, after = change.live, None if change.outcome == "deleted" else change.after
    return {
        "before_header": str(change.ref),
        "after_header": f"{change.ref} ({change.outcome})",
        "before": _shown(before, after, "(hidden: old value)"),
        "after": _shown(after, before, "(hidden: new value)"),
    }


def _shown(body: Object | None, other: Object | None, when_different: str) -> str:
    if body is None:
        return ""
    shown = content(body)
    shown.pop("stringData", None)
    if LAST_APPLIED in shown["metadata"].get("annotations", {}):
        shown["metadata"]["annotations"] = {**shown["metadata"]["annotations"], LAST_APPLIED: "(hidden)"}
    if body["kind"] == "Secret":
        if body["apiVersion"] == "v1":
            shown = {key: value for key, value in shown.items() if key in SECRET_FIELDS}
            shown["metadata"] = {key: value for key, value in shown["metadata"].items() if key in METADATA_FIELDS}
        # Other tools keep their copies and hashes of the values in annotations.
        for holder, key, path in ((shown, "data", ()), (shown["metadata"], "annotations", ("metadata",))):
            if holder.get(key):
                holder[key] = {
                    name: "(hidden)"
                    if dig(other, *path, key, name) in (None, value) or name == LAST_APPLIED
                    else when_different
                    for name, value in holder[key].items()
                }
    return yaml.dump(shown, Dumper=_Dumper, allow_unicode=True, width=120)
