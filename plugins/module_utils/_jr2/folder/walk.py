"""Learns what an Instance needs by asking its own installed @jr2/orchestrator, with the user's Node."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..._core.errors import Failure
from . import store
from .facts import Walk
from .node import PRELUDE, NodeUnavailable, ask_node
from .source import fingerprint, instance_folder, sources, stamp
from .typecheck import typecheck
from .walk_report import Changed, read_report
from .walk_script import SCRIPT

__all__ = ["Walk", "WalkUnavailable", "walk"]

# Raise this whenever the same report would be read differently.
_FORMAT = "2"


class WalkUnavailable(Failure):
    """The Instance may be sound, but it cannot be asked. The variables can stand in for the answer."""


def walk(folder: str | os.PathLike[str], private: Collection[Path] = ()) -> Walk:
    try:
        return _cached(instance_folder(folder), private)
    except OSError as error:
        raise Failure(
            f"Cannot read the Workflows in {folder}: {error}. Check that the path exists and is readable."
        ) from None


def _cached(folder: Path, private: Collection[Path]) -> Walk:
    with store.slot("walks", _FORMAT, PRELUDE, SCRIPT, str(folder)) as slot:
        source, record = fingerprint(folder, private), slot.load()
        if record.get("source") == source and record.get("installed") == _installed(folder, record["loaded"]):
            with suppress(Failure):
                return Walk.from_json(record["walk"])
        report = _ask(folder)
        try:
            found = read_report(report, folder)
        except Changed as change:
            raise _unavailable(
                folder, f"the function of @jr2/orchestrator that tells this has changed: {change}"
            ) from None
        found = replace(found, warnings=[*typecheck(folder), *found.warnings])
        # The fingerprint covers the folder's own files by content, so that a mere checkout starts no Node.
        own = {str(folder / entry.path) for entry in sources(folder)}
        loaded = [file for file in report["loaded"] if file not in own]
        if fingerprint(folder, private) == source:
            installed = _installed(folder, loaded)
            slot.save({"source": source, "loaded": loaded, "installed": installed, "walk": found.to_json()})
        return found


def _installed(folder: Path, loaded: list[str]) -> str:
    """The modules that Node read, and the packages, since pnpm upgrades one by moving a link."""
    packages = [*folder.glob("node_modules/[!.]*"), *folder.glob("node_modules/@*/*")]
    return stamp([*loaded, *sorted(packages)])


def _ask(folder: Path) -> dict[str, Any]:
    try:
        report = ask_node(folder, SCRIPT)
    except NodeUnavailable as why:
        raise _unavailable(folder, str(why)) from None
    if "refused" in report:
        raise Failure(
            f"jr2 cannot load {folder}: {report['refused']}\n"
            "Correct that file. It has to load without .env or your environment, as it will in the Orchestrator."
        )
    return report


def _unavailable(folder: Path, why: str) -> WalkUnavailable:
    return WalkUnavailable(
        f"Cannot learn what the Workflows in {folder} need: {why}\n"
        "Correct that, or set jr2_workspaces, jr2_menu_models and jr2_effects yourself."
    )
