"""Runs a script of ours in an Instance's folder, with the user's Node. Values travel both ways by pipes only."""

from __future__ import annotations

import json
import secrets
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..._core.errors import Failure

_TIMEOUT = 120

# It is a string because only Python travels with a module. A script goes on from it, and ends with `await finish()`.
PRELUDE = r"""
import fs from "node:fs";
import * as loader from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";

const folder = process.cwd();
const { mark, variables } = JSON.parse(fs.readFileSync(0, "utf8"));
const write = process.stdout.write.bind(process.stdout);

// The Instance's code may print, and may have left timers running.
function finish(report, replacer) {
  const text = `${mark}${JSON.stringify(report, replacer)}${mark}`;
  return new Promise(() => write(text, () => process.exit(0)));
}

const reason = (error) => String(error?.message ?? error);

function placeOf(error) {
  const place = String(error?.stack).match(/file:\/\/(?![^\s)]*(?:node_modules|\[eval))[^\s)]+:\d+/);
  return place ? ` (at ${place[0]})` : "";
}

const refusal = (error) => reason(error) + placeOf(error);

if (parseInt(process.versions.node) < 24) {
  await finish({ unavailable: `it needs Node 24 or later, and the node on PATH is ${process.versions.node}` });
}

// The Orchestrator has none of the controller's variables, and a developer's keys must not reach a cluster unasked.
const ambient = { ...process.env };
for (const name of Object.keys(ambient)) delete process.env[name];

// jr2 ships TypeScript, and Node by itself strips no types under node_modules.
const loaded = new Set();
loader.registerHooks({
  load(url, context, next) {
    if (!url.startsWith("file:")) return next(url, context);
    const file = fileURLToPath(url);
    loaded.add(file);
    if (!/\.m?ts$/.test(file)) return next(url, context);
    try {
      const source = loader.stripTypeScriptTypes(fs.readFileSync(file, "utf8"));
      return { format: "module", source, shortCircuit: true };
    } catch (error) {
      throw new Error(`${file}: ${reason(error).split("\n")[0]}`); // Further lines would quote the source.
    }
  },
});
"""


class NodeUnavailable(Failure):
    """The Instance may be sound, but it cannot be asked. The message is a clause that says why."""


def ask_node(folder: Path, script: str, variables: Mapping[str, str] | None = None) -> dict[str, Any]:
    """The object that the script gives to `finish`."""
    node = shutil.which("node")
    if node is None:
        raise NodeUnavailable("it needs Node 24 or later, and there is no node on PATH")
    mark = secrets.token_hex(16)
    try:
        # What the Instance prints is not ours to show: it could be anything.
        done = subprocess.run(
            [node, "--input-type=module", "--eval", PRELUDE + script],
            input=json.dumps({"mark": mark, "variables": dict(variables or {})}).encode(),
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=_TIMEOUT,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"Loading {folder} took over {_TIMEOUT} s. Look for code that waits on import.") from None
    pieces = done.stdout.split(mark.encode())
    if len(pieces) != 3:
        raise NodeUnavailable(f"{node} ended with status {done.returncode} before it answered")
    report: dict[str, Any] = json.loads(pieces[1])
    if "unavailable" in report:
        raise NodeUnavailable(report["unavailable"])
    return report
