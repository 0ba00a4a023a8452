"""An Instance's build contexts, as its Assembly holds them. That copy is what the Orchestrator hashes."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..._core.errors import Failure
from ..._kube.objects import Object
from ..folder import store, ustar
from ..folder.archive import Assembly
from ..folder.facts import Walk
from ..folder.hashes import image_context_digest
from ..folder.tree import Entry, holds_credentials, write_tree
from .catalog import DEFAULT, DEFAULT_PATH

_NOT_STAGED = "would be left out of the Assembly. Move it into the Instance's folder, and check `files` in package.json"


def has_contexts(folder: Path, walk: Walk | None) -> bool:
    return (folder / DEFAULT_PATH).is_dir() or bool(walk and walk.image_contexts)


def describe_images(folder: Path, walk: Walk | None, assembly: Assembly | None) -> Object:
    """The contexts, and which image each Workspace runs. A pack stores this. Without contexts, it needs no Assembly."""
    named = [(DEFAULT_PATH, DEFAULT, True)] if (folder / DEFAULT_PATH).is_dir() else []
    named += [(each["path"], each["name"], False) for each in (walk.image_contexts if walk else ())]
    found = _staged(assembly, {path: list(_places(folder, path)) for path, _, _ in named}) if assembly and named else {}
    contexts, keys = [], {}
    for path, name, is_default in named:
        if not is_default:
            if not found[path]["digest"]:
                raise Failure(f"{path}: {_NOT_STAGED}")
            keys[path] = found[path]["digest"]
        contexts.append({"key": DEFAULT if is_default else keys[path], "path": path, "name": name, **found[path]})
    if walk is None:
        return {"contexts": contexts}

    def key_of(image: Object | None, fallback: str) -> str:
        """Empty for an image from a registry, which is not in the map."""
        return keys.get(image.get("path", ""), "") if image else fallback

    workspaces = []
    for workspace, images in zip(walk.workspaces, walk.workspace_images, strict=True):
        sandbox = key_of(images["sandbox"], DEFAULT)
        place = {key: workspace[key] for key in ("workflow", "route")}
        workspaces.append({**place, "sandbox": sandbox, "effector": key_of(images["effector"], sandbox)})
    return {"contexts": contexts, "workspaces": workspaces}


def unpack_context(archive: Path, staged: str, target: Path) -> None:
    entries = _below(list(ustar.read(archive.read_bytes())), staged)
    # An archive from elsewhere may have such files in its packages.
    write_tree((each for each in entries if not any(map(holds_credentials, each.path.split("/")))), target)


def _places(folder: Path, path: str) -> Iterator[str]:
    """Where the Assembly may hold it: at the same path, or in the package that it belongs to."""
    yield path
    context = Path(os.path.normpath(folder / path))
    for package in (context, *context.parents):
        with suppress(OSError, ValueError, KeyError, TypeError):
            name = json.loads((package / "package.json").read_bytes())["name"]
            yield Path("node_modules", name, context.relative_to(package)).as_posix()
            return


def _staged(assembly: Assembly, places: dict[str, list[str]]) -> dict[str, Object]:
    """Cached, since it reads the whole archive."""
    with store.slot("contexts", assembly.hash, json.dumps(places)) as slot:
        if not (found := slot.load()):
            entries = list(ustar.read(assembly.archive.read_bytes()))
            found = {path: _find(entries, candidates) for path, candidates in places.items()}
            slot.save(found)
        return found


def _find(entries: list[Entry], places: list[str]) -> Object:
    folders = {".", *(entry.path for entry in entries if entry.kind == "directory")}
    staged = next((place for place in places if place in folders), None)
    if staged is None:
        return {"staged": "", "digest": "", "problem": _NOT_STAGED}
    files = _below(entries, staged)
    problem = "" if any(each.path == "Dockerfile" for each in files) else "has no Dockerfile. Add one"
    return {"staged": staged, "digest": image_context_digest(files), "problem": problem}


def _below(entries: list[Entry], folder: str) -> list[Entry]:
    prefix = "" if folder == "." else f"{folder}/"
    return [replace(each, path=each.path.removeprefix(prefix)) for each in entries if each.path.startswith(prefix)]
