"""A copy of an Instance with its production dependencies, installed by the package manager that it uses."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..._core.errors import Failure
from .source import stays_behind

_TIMEOUT = 900
_LOCKFILES = {
    "package-lock.json": "npm",
    "pnpm-lock.yaml": "pnpm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "yarn.lock": "yarn",
}
_INSTALL = {
    "npm": ["ci", "--omit=dev", "--no-audit", "--no-fund", "--no-update-notifier"],
    "pnpm": ["install", "--prod", "--frozen-lockfile", "--config.node-linker=hoisted"],
    "bun": ["install", "--production", "--frozen-lockfile"],
}
# Settings, since every pnpm ignores one that it does not know, whereas pnpm 9 refuses the option `--legacy`.
_DEPLOY_SETTINGS = [
    "--config.force-legacy-deploy=true",
    # Otherwise pnpm 11 links the copy back to the member's own folder.
    "--config.hoist-workspace-packages=false",
]


@dataclass(frozen=True)
class Manager:
    """`workspace` is the root of the pnpm workspace that holds the lockfile, if the Instance has none of its own."""

    name: str
    workspace: Path | None = None


def manager_of(folder: Path) -> Manager:
    lockfiles = [name for name in _LOCKFILES if (folder / name).exists()]
    names = {_LOCKFILES[name] for name in lockfiles}
    if len(names) > 1:
        raise Failure(f"{folder} has lockfiles of several package managers: {', '.join(lockfiles)}. Keep only one.")
    if names == {"yarn"}:
        raise Failure(f"{folder} uses Yarn, which jr2 does not support. Install it with npm, pnpm or bun instead.")
    if names:
        return Manager(names.pop())
    for parent in folder.parents:
        if (parent / "pnpm-workspace.yaml").exists():
            return Manager("pnpm", parent)
    raise Failure(f"{folder} has no lockfile. Run npm install, pnpm install or bun install there, and commit it.")


def workspace_files(workspace: Path) -> Iterator[Path]:
    """Any package of a workspace may be a dependency of the Instance."""
    for parent, folders, files in os.walk(workspace):
        folders[:] = sorted(name for name in folders if not stays_behind(Path(name)))
        yield from (Path(parent, name) for name in sorted(files) if not stays_behind(Path(name)))


def install(manager: Manager, folder: Path, copy: Path) -> None:
    """Install into a copy of `folder`."""
    _run(manager.name, _INSTALL[manager.name], folder, cwd=copy)


def deploy(folder: Path, copy: Path) -> None:
    """Have pnpm copy a workspace's member, together with the other members that it depends on."""
    try:
        name = str(json.loads((folder / "package.json").read_bytes())["name"])
    except (ValueError, KeyError, TypeError):
        raise Failure(f"pnpm finds a workspace's member by name. Give {folder}/package.json a name.") from None
    arguments = ["--filter", name, "--prod", "deploy", *_DEPLOY_SETTINGS, "--config.node-linker=hoisted", str(copy)]
    _run("pnpm", arguments, folder, cwd=folder)
    if not copy.exists():  # pnpm succeeds when its filter matches nothing.
        raise Failure(
            f"{folder} has no lockfile, and is not a member of the pnpm workspace above it. "
            "List it in pnpm-workspace.yaml, or give it a lockfile of its own."
        )


def _run(name: str, arguments: list[str], folder: Path, cwd: Path) -> None:
    program = shutil.which(name)
    if program is None:
        raise Failure(
            f"{folder} is installed with {name}, which is not on PATH. Install it, or run jr2_pack.yml "
            "on a machine that has it and set jr2_assembly to the archive."
        )
    command = f"{name} {' '.join(arguments)}"
    try:
        done = subprocess.run(
            [program, *arguments],
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_TIMEOUT,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"`{command}` took over {_TIMEOUT} s for {folder}. Check that its registry answers.") from None
    if done.returncode:
        advice = "Check that the lockfile is up to date and that the registry answers."
        if (folder / ".npmrc").exists():
            advice += " The folder's .npmrc is never copied: put its settings in ~/.npmrc or the environment."
        raise Failure(f"`{command}` failed for {folder}. {advice}\n{_excerpt(done.stdout)}")


def _excerpt(output: bytes) -> str:
    """npm gives the cause first and pnpm last. Either may quote a registry's credentials."""
    text = re.sub(r"(?<=://)[^/\s]+@", "***@", output.decode(errors="replace"))
    text = re.sub(r"(?i)(_auth\w*\s*=\s*|_password\s*=\s*|token=|\b(?:bearer|basic) )\S+", r"\1***", text)
    lines = [line[:300] for line in text.splitlines() if line.strip()]
    return "\n".join(lines if len(lines) <= 24 else [*lines[:12], "...", *lines[-12:]])
