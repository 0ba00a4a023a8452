"""Learns what an Instance needs by asking its own installed @jr2/orchestrator, with the user's Node."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..._errors import Failure
from . import store
from .facts import Walk
from .hashes import image_context_digest
from .source import fingerprint, instance_folder, sources, stamp
from .walk_report import Changed, read_report
from .walk_script import SCRIPT

__all__ = ["Walk", "WalkUnavailable", "walk"]

# Raise this whenever the same report would be read differently.
_FORMAT = "1"
_TIMEOUT = 120


class WalkUnavailable(Failure):
    """The Instance may be sound, but it cannot be asked. The variables can stand in for the answer."""


def walk(folder: str | os.PathLike[str]) -> Walk:
    try:
        path = instance_folder(folder)
        found = _cached(path)
        # A context can lie outside the folder, where the cache would not notice a change.
        return replace(found, image_contexts=[_context(path, each["path"]) for each in found.image_contexts])
    except OSError as error:
        raise Failure(f"Cannot walk {folder}: {error}. Check that the path exists and is readable.") from None


def _cached(folder: Path) -> Walk:
    with store.slot("walks", _FORMAT, SCRIPT, str(folder)) as slot:
        source, record = fingerprint(folder), slot.load()
        if record.get("source") == source and record.get("installed") == _installed(folder, record["loaded"]):
            with suppress(Failure):
                return Walk.from_json(record["walk"])
        report = _ask_node(folder)
        try:
            found = read_report(report, folder)
        except Changed as change:
            raise _unavailable(folder, f"the library call of its @jr2/orchestrator has changed: {change}") from None
        # The fingerprint covers the folder's own files by content, so that a mere checkout starts no Node.
        own = {str(folder / entry.path) for entry in sources(folder)}
        loaded = [file for file in report["loaded"] if file not in own]
        if fingerprint(folder) == source:
            installed = _installed(folder, loaded)
            slot.save({"source": source, "loaded": loaded, "installed": installed, "walk": found.to_json()})
        return found


def _installed(folder: Path, loaded: list[str]) -> str:
    """The modules that Node read, and the packages, since pnpm upgrades one by moving a link."""
    packages = [*folder.glob("node_modules/[!.]*"), *folder.glob("node_modules/@*/*")]
    return stamp([*loaded, *sorted(packages)])


def _context(folder: Path, path: str) -> dict[str, str]:
    """The Orchestrator hashes the staged copy, so what staging leaves behind does not count."""
    return {"digest": image_context_digest(sources(folder / path)), "path": path}


def _ask_node(folder: Path) -> dict[str, Any]:
    node = shutil.which("node")
    if node is None:
        raise _unavailable(folder, "it needs Node 24 or later, and there is no node on PATH")
    with tempfile.TemporaryDirectory(prefix="jr2-walk-") as scratch:
        answer = Path(scratch, "report.json")
        try:
            # What the Instance prints is not ours to show: it could be anything.
            status = subprocess.run(
                [node, "--input-type=module", "-", answer],
                input=SCRIPT.encode(),
                cwd=folder,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_TIMEOUT,
                check=False,
            ).returncode
        except subprocess.TimeoutExpired:
            raise Failure(f"Loading {folder} took over {_TIMEOUT} s. Look for code that waits on import.") from None
        if not answer.exists():
            raise _unavailable(folder, f"{node} ended with status {status} before it answered")
        report: dict[str, Any] = json.loads(answer.read_bytes())
    if "unavailable" in report:
        raise _unavailable(folder, report["unavailable"])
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
