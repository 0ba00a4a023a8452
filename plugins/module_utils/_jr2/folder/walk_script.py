"""The program that asks an Instance's own @jr2/orchestrator. It is a string because only Python travels with a module.

Node reads it from standard input, in the Instance's folder. It writes one JSON object to the file named by its
argument, since the Instance's code may print: `{unavailable}`, `{refused}`, or the report that walk_report.py reads.
"""

SCRIPT = r"""
import fs from "node:fs";
import * as loader from "node:module";
import { fileURLToPath } from "node:url";

const [reportFile, folder] = [process.argv[2], process.cwd()];

function finish(report) {
  // A slot that each run binds for itself is `undefined`, and must still be counted.
  const bindings = (map) => Object.entries(map).map(([slot, url]) => [slot, url ?? null]);
  const keepSlots = (key, value) => (key === "bindings" && value?.constructor === Object ? bindings(value) : value);
  fs.writeFileSync(reportFile, JSON.stringify(report, keepSlots));
  process.exit(0); // The Instance's code may have left timers running.
}

const reason = (error) => String(error?.message ?? error);

if (parseInt(process.versions.node) < 24) {
  finish({ unavailable: `it needs Node 24 or later, and the node on PATH is ${process.versions.node}` });
}

// The Orchestrator evaluates the same files without the user's variables. So must we, to see what it will see.
// It also means that no secret is within reach.
for (const name of Object.keys(process.env)) {
  if (!["PATH", "HOME", "TMPDIR"].includes(name)) delete process.env[name];
}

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

let jr2;
try {
  jr2 = await import("@jr2/orchestrator/internal");
} catch (error) {
  const hint = error?.code === "ERR_MODULE_NOT_FOUND" ? "; are the folder's dependencies installed?" : "";
  finish({ unavailable: `@jr2/orchestrator/internal cannot be loaded (${reason(error)})${hint}` });
}
const needed = ["loadConfig", "loadWorkflows", "placementWalkOf", "partsOf"];
const missing = needed.filter((name) => typeof jr2[name] !== "function");
if (missing.length) finish({ unavailable: `@jr2/orchestrator/internal does not export ${missing.join(", ")}` });

let config, workflows;
try {
  config = (await jr2.loadConfig(folder)) ?? {};
  workflows = await jr2.loadWorkflows(folder);
} catch (error) {
  const place = String(error?.stack).match(/file:\/\/(?![^\s)]*(?:node_modules|\[eval))[^\s)]+:\d+/);
  finish({ refused: reason(error) + (place ? ` (at ${place[0]})` : "") });
}

try {
  finish({
    workflows: workflows.map(({ name, machine }) => {
      const { images, openSlots, openAgents, openEffects } = jr2.partsOf([machine]);
      return { name, images, open: [openSlots, openAgents, openEffects].flatMap((parts) => parts ?? []) };
    }),
    placement: jr2.placementWalkOf(workflows),
    config: {
      name: config.name,
      secretNames: (config.secrets ?? []).map((secret) => secret.name),
      gitCredentials: config.git?.credentials ?? [],
      harnessEnv: (config.harness?.env ?? []).flatMap(({ name, valueFrom }) => (valueFrom ? { name, valueFrom } : [])),
      harnessEnvFrom: config.harness?.envFrom ?? [],
      caBundle: Boolean(config.harness?.caBundle),
      sandbox: config.sandbox ?? {},
      sandboxClass: config.priorityClasses?.sandbox,
    },
    loaded: [...loaded],
  });
} catch (error) {
  // jr2 refuses a Machine with a plain Error. A TypeError means that a call no longer takes or gives what it did.
  const changed = `its library call has changed (${reason(error)})`;
  finish(error instanceof TypeError ? { unavailable: changed } : { refused: reason(error) });
}
"""
