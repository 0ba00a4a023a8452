"""Runs an Instance's own TypeScript compiler. What it finds only warns, since the Orchestrator ignores types."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

_TIMEOUT = 300
_LINES_SHOWN = 10
# A version manager's `node` looks under HOME for the real one.
_VARIABLES_FOR_NODE = ("PATH", "HOME", "TMPDIR")


def typecheck(folder: Path) -> list[str]:
    """At most one warning."""
    compiler = _compiler(folder)
    if compiler is None:
        return []
    if not (folder / "tsconfig.json").is_file():
        return [
            f"{folder} has no tsconfig.json, so its types were not checked. "
            "Add one that extends @jr2/orchestrator/tsconfig.instance.json."
        ]
    try:
        done = _run(compiler, folder)
    except subprocess.TimeoutExpired as expired:
        return [_warning(f"Checking the types of {folder} took over {_TIMEOUT} s", expired.stdout or b"")]
    except OSError as error:
        return [_warning(f"The TypeScript compiler of {folder} did not start", str(error).encode())]
    if done.returncode == 0:
        return []
    if b"error TS" in done.stdout:
        return [_warning(f"{folder} has type errors, which `jr2 up` would refuse", done.stdout)]
    return [_warning(f"The TypeScript compiler of {folder} ended with status {done.returncode}", done.stdout)]


def _compiler(folder: Path) -> list[str] | None:
    packages = (parent / "node_modules/typescript" for parent in (folder, *folder.parents))
    if package := next((each for each in packages if (each / "package.json").is_file()), None):
        with suppress(OSError, ValueError, KeyError, TypeError):
            script = package / json.loads((package / "package.json").read_bytes())["bin"]["tsc"]
            return [shutil.which("node") or "node", str(script)]
    launcher = folder / "node_modules/.bin/tsc"
    return [str(launcher)] if launcher.exists() else None


def _run(compiler: list[str], folder: Path) -> subprocess.CompletedProcess[bytes]:
    with tempfile.TemporaryDirectory(prefix="jr2-tsc-") as scratch:
        # An incremental project writes this record in spite of --noEmit. In the folder, it would enter the Assembly.
        record = ["--incremental", "--tsBuildInfoFile", f"{scratch}/tsbuildinfo"]
        return subprocess.run(
            [*compiler, "--noEmit", "--pretty", "false", *record],
            cwd=folder,
            env={name: os.environ[name] for name in _VARIABLES_FOR_NODE if name in os.environ},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_TIMEOUT,
            check=False,
        )


def _warning(summary: str, output: bytes) -> str:
    lines = [line[:300] for line in output.decode(errors="replace").splitlines() if line.strip()]
    return "\n".join([f"{summary}. Run `npx tsc --noEmit` there, and correct what it reports.", *lines[:_LINES_SHOWN]])
