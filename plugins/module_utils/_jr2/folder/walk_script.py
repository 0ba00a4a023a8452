"""The script that asks an Instance's own @jr2/orchestrator. It goes on from the prelude in node.py.

It answers with `{unavailable}`, `{refused}`, or the report that walk_report.py reads.
"""

from .walk_checks import CHECKS

_WALK = r"""
// jr2 quotes a Repo's URL whole, and before its @ there may be a token.
const withoutLogins = (text) => text.replace(/(https?:\/\/)[^/\s]*@/gi, "$1");

// A slot that each run binds for itself is `undefined`, and must still be counted.
const bindings = (map) => Object.entries(map).map(([slot, url]) => [slot, url ?? null]);
const keepSlots = (key, value) => (key === "bindings" && value?.constructor === Object ? bindings(value) : value);

let jr2;
try {
  jr2 = await import("@jr2/orchestrator/internal");
} catch (error) {
  const hint = error?.code === "ERR_MODULE_NOT_FOUND" ? "; are the folder's dependencies installed?" : "";
  await finish({ unavailable: `@jr2/orchestrator/internal cannot be loaded (${reason(error)})${hint}` });
}
const needed = ["loadConfig", "loadWorkflows", "placementWalkOf", "partsOf"];
const missing = needed.filter((name) => typeof jr2[name] !== "function");
if (missing.length) await finish({ unavailable: `@jr2/orchestrator/internal does not export ${missing.join(", ")}` });

let config, workflows;
try {
  config = (await jr2.loadConfig(folder)) ?? {};
  // A Workflow may run a program as it loads. The config has had its turn without these.
  for (const name of ["PATH", "HOME", "TMPDIR"]) if (name in ambient) process.env[name] = ambient[name];
  workflows = await jr2.loadWorkflows(folder);
} catch (error) {
  await finish({ refused: withoutLogins(refusal(error)) });
}

try {
  await finish({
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
    checks: await runChecks(jr2, config, workflows),
    loaded: [...loaded],
  }, keepSlots);
} catch (error) {
  // jr2 refuses a Machine with a plain Error. A TypeError means that a call no longer takes or gives what it did.
  const changed = `its library call has changed (${reason(error)})`;
  await finish(error instanceof TypeError ? { unavailable: changed } : { refused: withoutLogins(reason(error)) });
}
"""

SCRIPT = CHECKS + _WALK
