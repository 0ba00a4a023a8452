// The refusals that `jr2 up` and a publish share, word for word.
import { doorOf, wrapperFault, chartFileRefusals, type ChartFile } from "./charts.ts";
import { chartSchema, type Actor } from "./index.ts";
import { partsOf, placementWalkOf, type Workflow } from "./parts.ts";
import { refuseEffectSecrets } from "./secret-placement.ts";

export function openPartRefusals(workflows: Workflow[]): string[] {
  return workflows.flatMap(({ name, machine }) => {
    const { openSlots, openAgents, openEffects } = partsOf([machine]);
    return [...openSlots, ...openAgents, ...openEffects].map(({ slot = "repos" }) => `workflow "${name}" has not bound "${slot}"`);
  });
}

// With no `runtime`, a Chart that has no file may still be on the Orchestrator's volume.
export function dispatchRefusals(workflows: Workflow[], charts: ChartFile[], runtime?: { name: string }[]) {
  const errors: string[] = [];
  const warnings: string[] = [];
  for (const { name, machine } of workflows) {
    for (const effect of partsOf([machine]).effects) {
      if (effect.kind !== "dispatch" || effect.target || effect.open) continue;
      const at = `workflow "${name}" dispatches "${effect.workflow}"`;
      const [calleeName, chartName] = effect.workflow.split("/");
      const callee = workflows.find((each) => each.name === calleeName);
      const fault = chartName ? wrapperFault(workflows, calleeName) : !callee && "there is no such Workflow";
      if (fault) {
        errors.push(`${at}, but ${fault}`);
        continue;
      }
      if (chartName && !charts.some((chart) => chart.wrapper === calleeName && chart.name === chartName)) {
        if (!runtime) warnings.push(`${at}, which has no Chart file and must be a runtime Chart`);
        else if (!runtime.some((chart) => chart.name === effect.workflow)) errors.push(`${at}, but there is no such Chart`);
      }
      for (const [field, schema] of Object.entries<Actor>((effect.input && doorOf(callee.machine)) ?? {})) {
        const isSupplied = (chartName && schema === chartSchema) || effect.input.properties[field]?.type === schema.type;
        if (!isSupplied) errors.push(`${at} without the ${schema.type} "${field}" that it takes`);
      }
    }
  }
  return { errors, warnings };
}

export async function assemblyRefusals({ config, workflows, charts = [], runtimeCharts = [] }: Actor): Promise<string[]> {
  const lines = [
    ...openPartRefusals(workflows),
    ...chartFileRefusals(charts, workflows),
    ...dispatchRefusals(workflows, charts, runtimeCharts).errors,
  ];
  // Even a TypeError becomes a line, as it does in jr2.
  try {
    refuseEffectSecrets(config ?? {}, placementWalkOf(workflows));
  } catch (error) {
    lines.push(error.message);
  }
  return lines;
}
