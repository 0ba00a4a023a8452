"""The packages that the Orchestrator's image already has.

An Assembly must not bring its own copy of one. Node would prefer that copy, and Machines built with it look empty to
the engine.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..._core.errors import Failure
from .tree import Entry

_ORCHESTRATOR = "@jr2/orchestrator"
_PACKAGE = re.compile(r"(?:.*/)?node_modules/((?:@[^/]+/)?[^/@][^/]*)")


def check_kit_version(root: Path, kit_version: str) -> None:
    package = root / "node_modules" / _ORCHESTRATOR
    found = _manifest(package, root).get("version")
    if found != kit_version:
        has = f"installs {_ORCHESTRATOR} {found}" if found else f"has no {_ORCHESTRATOR} among its dependencies"
        raise Failure(
            f"The Instance {has}, and jr2_version is {kit_version}. Put exactly that version under "
            '"dependencies" in its package.json, and update the lockfile.'
        )


def without_kit(entries: Sequence[Entry], root: Path) -> list[Entry]:
    """The entries of the installed tree at `root`, less the Kit's packages."""
    names, copies = _closure(root)
    kept: list[Entry] = []
    strays: list[str] = []
    dropped: tuple[str, ...] = ()
    for entry in entries:
        if entry.path.startswith(dropped):
            continue
        package = _PACKAGE.fullmatch(entry.path)
        if not package or package[1] not in names:
            kept.append(entry)
            continue
        dropped += (entry.path + "/",)
        if entry.kind != "link" and root / entry.path not in copies:
            strays.append(entry.path)
    if strays:
        raise Failure(
            f"The Instance installs a second copy of a package that {_ORCHESTRATOR} uses: {', '.join(strays)}. "
            f"Make whatever needs it use the same version as {_ORCHESTRATOR}, and update the lockfile."
        )
    emptied = {path.rsplit("/", 2)[0] for path in dropped} - {entry.path.rpartition("/")[0] for entry in kept}
    return [entry for entry in kept if not (entry.path in emptied and entry.path.rpartition("/")[2].startswith("@"))]


def _closure(root: Path) -> tuple[set[str], set[Path]]:
    """The names that the Orchestrator's package reaches, and the folders that Node would load for them."""
    names: set[str] = set()
    copies: set[Path] = set()
    wanted = [(_ORCHESTRATOR, root)]
    while wanted:
        name, importer = wanted.pop()
        names.add(name)
        places = (
            place / "node_modules" / name for place in (importer, *importer.parents) if place.is_relative_to(root)
        )
        package = next((place for place in places if place.is_dir()), None)
        if package is None or (real := package.resolve()) in copies:
            continue
        copies.add(real)
        manifest = _manifest(package, root)
        # What lies around a link's target outside the tree does not travel.
        importer = real if real.is_relative_to(root) else package.parent
        for field in ("dependencies", "optionalDependencies"):
            wanted += [(dependency, importer) for dependency in manifest.get(field) or ()]
    return names, copies


def _manifest(package: Path, root: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((package / "package.json").read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError):
        raise Failure(f"{package.relative_to(root)}/package.json is damaged. Use another release of it.") from None
