"""Evaluates jr2.config.ts with exactly the variables that it is given. The answer can hold secrets: never store it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..._core.errors import Failure
from ..._kube.objects import Object
from ..folder.node import ask_node
from .shape import FILE, known_part

_SCRIPT = r"""
// Node and jr2's engine read variables of their own as they load. Those reads have no frame of any other code.
const read = new Set();
let listsAll = false;
const NOT_THE_INSTANCE = /node:|\[eval|\/node_modules\/(@jr2|@hono|hono|xstate|zod|typescript|ts-blank-space)\//;
const isTheInstance = () => new Error().stack.split("\n").some((at) => at.includes("/") && !NOT_THE_INSTANCE.test(at));
const note = (name) => typeof name === "string" && !(name in {}) && isTheInstance() && read.add(name);
Error.stackTraceLimit = 100;
process.env = new Proxy(variables, {
  get: (values, name) => (note(name), values[name]),
  has: (values, name) => (note(name), name in values),
  ownKeys: (values) => ((listsAll ||= isTheInstance()), Reflect.ownKeys(values)),
});
loader.syncBuiltinESMExports();

// jr2's defineConfig returns its argument, and importing it would load the whole engine, on every run.
const ONLY_DEFINE_CONFIG = /^import\s*\{\s*defineConfig[\s,]*\}\s*from\s*["']@jr2\/orchestrator["']/m;
loader.registerHooks({
  load(url, context, next) {
    const found = next(url, context);
    if (!url.endsWith("/jr2.config.ts")) return found;
    const standIn = (line) => `function defineConfig(config) { return config; }${line.replace(/[^\n]/g, "")}`;
    return { ...found, source: found.source.replace(ONLY_DEFINE_CONFIG, standIn) };
  },
});

try {
  const config = (await import(pathToFileURL("jr2.config.ts"))).default;
  if (typeof config !== "object" || !config || Array.isArray(config)) throw new Error("it exports no config");
  await finish({ config, read: [...read], listsAll });
} catch (error) {
  // Its message may quote a value, or a piece of one that no masking would recognise.
  const given = [...read].some((name) => variables[name]);
  if (error?.code === "ERR_MODULE_NOT_FOUND" && !given) {
    await finish({ unavailable: `${reason(error)}; are the folder's dependencies installed?` });
  }
  await finish({ refused: given ? `it threw${placeOf(error)}` : refusal(error), read: [...read] });
}
"""


@dataclass(frozen=True)
class Evaluation:
    config: Object = field(default_factory=dict, repr=False)
    # The variables that it asked for, set or not.
    read: tuple[str, ...] = ()
    # It goes through all of `process.env`, so `read` has only those that were set.
    lists_all: bool = False
    warnings: list[str] = field(default_factory=list)


def evaluate(folder: Path, environment: Mapping[str, str]) -> Evaluation:
    if not (folder / FILE).exists():
        return Evaluation()
    report = ask_node(folder, _SCRIPT, environment)
    if "refused" in report:
        given = ", ".join(name for name in report["read"] if environment.get(name))
        advice = f"Check {given} in jr2_env. Its own message is left out, since that can quote a value"
        raise Failure(f"{folder / FILE} does not load: {report['refused']}. {advice if given else 'Correct that file'}")
    config, warnings = known_part(report["config"])
    return Evaluation(config, tuple(report["read"]), report["listsAll"], warnings)
