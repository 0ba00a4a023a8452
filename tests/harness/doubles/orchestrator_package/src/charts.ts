// Chart files and their wrappers. A Chart is held to its keys, names and size, though not to its dataflow.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { chartSchema, type Actor } from "./index.ts";
import type { Workflow } from "./parts.ts";
import { anything, exactly, filled, having, mapOf, optional, type Check } from "./shape.ts";
import { sourcesOf, statesOf, targetsOf } from "./states.ts";

export type ChartFile = { wrapper: string; name: string; path: string; text: any; error?: string };

const SUFFIX = ".chart.json";

// At 0.5.1 an image context below workflows/ draws a warning too.
export async function loadCharts(root: string, warn: (line: string) => void = console.warn): Promise<ChartFile[]> {
  const folder = join(root, "workflows");
  const charts: ChartFile[] = [];
  for (const entry of existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : []) {
    const wrapper = entry.name;
    if (entry.isFile() && wrapper.endsWith(SUFFIX)) warn(`workflows/${wrapper} is ignored outside a wrapper's folder`);
    if (!entry.isDirectory() || /^[_.]/.test(wrapper)) continue;
    for (const file of readdirSync(join(folder, wrapper)).sort()) {
      const path = `workflows/${wrapper}/${file}`;
      if (file.endsWith(SUFFIX)) charts.push({ wrapper, name: file.slice(0, -SUFFIX.length), path, ...parse(join(root, path)) });
      else warn(`${path} is ignored, as it is no Chart file`);
    }
  }
  return charts;
}

function parse(file: string) {
  const content = readFileSync(file, "utf8");
  try {
    return { text: JSON.parse(content) };
  } catch (error) {
    return { text: undefined, error: `it is not JSON (${error.message})` };
  }
}

export const doorOf = (machine: Actor): Record<string, any> | undefined => (machine.input ?? machine.config?.input)?.shape;

function openBodiesOf(machine: Actor): Actor[] {
  if (machine.is === "workspace") return openBodiesOf(machine.body);
  return Object.values<Actor>(machine.actors).filter(({ is }) => is === "openBody");
}

export function wrapperFault(workflows: Workflow[], wrapper: string): string | undefined {
  const machine = workflows.find(({ name }) => name === wrapper)?.machine;
  if (!machine) return `there is no Workflow "${wrapper}" to wrap it`;
  if (!openBodiesOf(machine).length) return `the Workflow "${wrapper}" has no Open body`;
  if (!Object.values(doorOf(machine) ?? {}).includes(chartSchema)) return `the Workflow "${wrapper}" takes no Chart`;
}

const free = (keys: string) => Object.fromEntries(keys.split(" ").map((key) => [key, anything]));
const stateShape: Check = (value, at) =>
  exactly({
    ...free("type initial history invoke on always after entry exit output meta tags description"),
    states: optional(mapOf(stateShape)),
  })(value, at);
const chartShape = exactly({
  ...free("version id context events output"),
  agents: optional(mapOf(having({ model: filled, instructions: filled }))),
  initial: filled,
  states: mapOf(stateShape),
});

function* chartFaults(chart: any, { lends, allows, ceilings }: Actor): Generator<string> {
  if (JSON.stringify(chart).length > ceilings.size) return yield "it is larger than its Open body allows";
  const malformed = chartShape(chart, "chart");
  if (malformed) return yield malformed;
  const minted = Object.entries<Actor>(chart.agents ?? {});
  for (const [name, { model, workspace = "write" }] of minted) {
    if (!allows.models.includes(model)) yield `agents.${name} may not use the model ${model}`;
    if (!allows.workspace.includes(workspace)) yield `agents.${name} may not have the access ${workspace}`;
  }
  const known = [lends.agents, lends.effects, lends.machines, lends.gate && "gate", minted.map(([name]) => name)].flat();
  for (const state of statesOf(chart, "chart")) {
    const { initial, states = {}, on = {} } = state.config;
    if (initial !== undefined && !(initial in states)) yield `${state.id} starts in "${initial}", which it does not have`;
    for (const src of sourcesOf(state)) if (!known.includes(src)) yield `${state.id} invokes "${src}", which is not lent`;
    for (const target of Object.values(on).flatMap(targetsOf)) {
      const isSibling = target in (state.above.at(-1)?.config.states ?? {});
      if (!isSibling && !/[#.]/.test(target)) yield `${state.id} leads to "${target}", which does not exist`;
    }
  }
}

export function chartFileRefusals(files: ChartFile[], workflows: Workflow[]): string[] {
  const faultsOf = ({ wrapper, name, text, error }: ChartFile): string[] => {
    if (!/^[a-z0-9][a-z0-9-]{0,62}$/.test(name)) return [`"${name}" cannot name a Chart`];
    const fault = wrapperFault(workflows, wrapper) ?? error;
    if (fault) return [fault];
    // One Open body that admits it is enough.
    const verdicts = openBodiesOf(workflows.find((each) => each.name === wrapper).machine).map((body) => [...chartFaults(text, body)]);
    return verdicts.every((faults) => faults.length) ? verdicts.flat() : [];
  };
  return files.flatMap((file) => faultsOf(file).map((fault) => `${file.path}: ${fault}`));
}
