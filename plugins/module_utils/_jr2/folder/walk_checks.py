"""The part of the walk's script that makes the checks of `jr2 up`, by calling the Instance's own library.

jr2 promises nothing about these calls. One that is gone or has changed costs only its own check, because the
Orchestrator still refuses a bad Assembly at the publish.
"""

CHECKS = r"""
async function runChecks(jr2, config, workflows) {
  // Sets, because assemblyRefusals repeats the lines of the other calls.
  const refusals = new Set(), warnings = new Set();

  function note(into, lines, prefix = "") {
    if (!Array.isArray(lines) || lines.some((line) => typeof line !== "string")) {
      throw new TypeError("its answer is not a list of lines");
    }
    for (const line of lines) into.add(withoutLogins(prefix + line));
  }

  async function check(subject, calls, run, prefix = "") {
    if (calls.some((call) => typeof jr2[call] !== "function")) return;
    try {
      return await run();
    } catch (error) {
      if (!(error instanceof TypeError)) return note(refusals, [reason(error)], prefix);
      note(warnings, [
        `The check of ${subject} did not run, because ${calls.join(" or ")} in @jr2/orchestrator has changed ` +
          `(${reason(error)}). Update this collection to get it back.`,
      ]);
    }
  }

  await check("open parts", ["openPartRefusals"], () => note(refusals, jr2.openPartRefusals(workflows)));

  const charts = await check("Chart files", ["loadCharts"], async () => {
    const warn = (line) => note(warnings, [line]);
    // Later releases take the Workflows too, to tell their image contexts from stray files.
    const files = await jr2.loadCharts(folder, ...(jr2.loadCharts.length > 2 ? [workflows, warn] : [warn]));
    if (!files.every((file) => file.wrapper && file.name)) throw new TypeError("its answer names no Charts");
    return files;
  }) ?? [];
  await check("Chart files", ["chartFileRefusals"], () => note(refusals, jr2.chartFileRefusals(charts, workflows)));

  await check("dispatches", ["dispatchRefusals"], () => {
    const found = jr2.dispatchRefusals(workflows, charts);
    note(refusals, found.errors);
    note(warnings, found.warnings);
  });

  await check("secrets and pushes", ["refuseEffectSecrets"], () =>
    jr2.refuseEffectSecrets(config, jr2.placementWalkOf(workflows)),
  );

  for (const { name, machine } of workflows) {
    const inWorkflow = `workflow "${name}"`;
    await check("the Machines' warnings", ["serializeMachine", "machineBodies"], () => {
      const bodies = jr2.machineBodies(jr2.serializeMachine(name, machine));
      for (const body of bodies) note(warnings, body.warnings, `${inWorkflow}: `);
    }, `${inWorkflow}: `);

    const sizeCalls = ["resolveSize", "splitSize"];
    await check("Sizes", sizeCalls, async () => {
      for (const { path, resources, user } of jr2.partsOf([machine]).sizes) {
        const place = path?.length ? `${inWorkflow}, at ${path.join("/")}` : inWorkflow;
        const split = () => jr2.splitSize(jr2.resolveSize(resources, config.sandbox?.resources), user);
        await check("Sizes", sizeCalls, split, `${place}: `);
      }
    });
  }

  await check("the Assembly", ["assemblyRefusals"], async () => {
    // Only the Orchestrator knows its runtime Charts, so each Chart that is dispatched is taken to be one of them.
    const runtimeCharts = jr2
      .placementWalkOf(workflows)
      .effects.filter(({ effect }) => effect.kind === "dispatch" && effect.workflow.includes("/"))
      .map(({ effect }) => ({ name: effect.workflow }));
    note(refusals, await jr2.assemblyRefusals({ config, workflows, charts, runtimeCharts, root: folder }));
  });

  return { refusals: [...refusals], warnings: [...warnings] };
}
"""
