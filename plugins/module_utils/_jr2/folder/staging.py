"""From an Instance folder to the archive that is published."""

from __future__ import annotations

import filecmp
import os
import platform
import re
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from ..._core.errors import Failure
from . import managers, store
from .archive import Assembly, write_assembly
from .closure import check_kit_version, without_kit
from .source import fingerprint, instance_folder, sources, stamp
from .tree import Entry, holds_credentials, scan, write_tree

# Raise this whenever the same folder would be staged differently.
_FORMAT = "2"
# What the Orchestrator loads by its place: the config, the Workflows and their Chart files.
_LOADED = re.compile(r"jr2\.config\.ts|workflows/[^/_][^/]*(?<!\.d)\.ts|workflows/[^/_.][^/]*/[^/]+\.chart\.json")
# Nothing runs from `.bin`. pnpm's records hold the time and the place of the install, so no two hashes would agree.
_INSTALL_LITTER = (".bin", ".modules.yaml", ".pnpm-workspace-state.json", ".pnpm-workspace-state-v1.json")


def stage(folder: str | os.PathLike[str], kit_version: str, private: Collection[Path] = ()) -> Assembly:
    """The folder's Assembly, without the `private` files. Its archive belongs to the cache: never move it."""
    try:
        return _cached(instance_folder(folder), kit_version, private)
    except OSError as error:
        raise Failure(
            f"Cannot make the Assembly from {folder}: {error}. Check the permissions and the free space there."
        ) from None


def _cached(folder: Path, kit_version: str, private: Collection[Path]) -> Assembly:
    manager = managers.manager_of(folder)
    state = _state(folder, manager, private)
    # Optional dependencies differ by platform, and a home folder can be shared.
    with store.slot("assemblies", _FORMAT, kit_version, platform.system(), platform.machine(), state) as slot:
        archive, record = slot.folder / "assembly.tar", slot.load()
        if archive.is_file() and record.get("size") == archive.stat().st_size:
            return Assembly(record["hash"], archive, record["workflows"])
        draft = _build(folder, manager, kit_version, private, slot.folder / "draft.tar")
        if _state(folder, manager, private) != state:
            raise Failure(f"{folder} changed while its Assembly was being made. Run again.")
        draft.archive.replace(archive)
        slot.save({"hash": draft.hash, "workflows": draft.workflows, "size": archive.stat().st_size})
        return replace(draft, archive=archive)


def _state(folder: Path, manager: managers.Manager, private: Collection[Path]) -> str:
    workspace = stamp(managers.workspace_files(manager.workspace)) if manager.workspace else ""
    return fingerprint(folder, private) + workspace + "".join(sorted({path.name for path in private}))


def _build(
    folder: Path, manager: managers.Manager, kit_version: str, private: Collection[Path], archive: Path
) -> Assembly:
    with tempfile.TemporaryDirectory(prefix="jr2-stage-") as scratch:
        root = Path(scratch).resolve() / "assembly"
        if manager.workspace:
            managers.deploy(folder, root)
        else:
            write_tree(sources(folder, private), root)
            managers.install(manager, folder, root)
        check_kit_version(root, kit_version)
        entries = without_kit(list(scan(root, lambda path: _is_left_out(path) or _is_copy_of(private, path))), root)
        _check_same_code(folder, entries, private)
        _check_relocatable(entries, Path(scratch).name)
        return write_assembly(entries, archive)


def _is_left_out(path: Path) -> bool:
    # Credentials are looked for again, since `pnpm deploy` and `file:` dependencies copy files by their own rules.
    return holds_credentials(path.name) or (path.parent.name == "node_modules" and path.name in _INSTALL_LITTER)


def _is_copy_of(private: Collection[Path], path: Path) -> bool:
    return any(path.name == each.name and path.is_file() and filecmp.cmp(path, each, shallow=False) for each in private)


def _check_same_code(folder: Path, staged: list[Entry], private: Collection[Path]) -> None:
    """`pnpm deploy` copies only what the package would publish, and the walk has read the folder itself."""

    def loaded(entries: Iterable[Entry]) -> set[str]:
        return {entry.path for entry in entries if _LOADED.fullmatch(entry.path)}

    if differing := loaded(sources(folder, private)) ^ loaded(staged):
        raise Failure(
            f"{folder} and the Assembly that is made from it must hold the same Workflows and config, and only one has "
            f"{', '.join(sorted(differing))}. Check `files` in package.json, .npmignore and .gitignore."
        )


def _check_relocatable(entries: list[Entry], scratch_name: str) -> None:
    """The scratch folder's random name is in every spelling of its path."""
    name = os.fsencode(scratch_name)
    if tied := [entry.path for entry in entries if name in entry.read()]:
        raise Failure(
            f"The install wrote its temporary path into {', '.join(tied[:5])}, which would not work anywhere else. "
            "Remove the dependency or the install script that does this."
        )
