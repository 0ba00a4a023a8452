// The four library calls that the walk uses, with the answers that jr2 0.5.1 is known to give.
import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { open, type Actor } from "./index.ts";

type Workflow = { name: string; machine: Actor };
type Hop = string | { inline: string };
// `pod` is the nearest Workspace above the actor.
type Found = { actor: Actor; name: string; route: Hop[]; pod?: Found };

const load = (file: string) => import(pathToFileURL(file).href);

export async function loadConfig(dir: string): Promise<unknown> {
  const file = join(dir, "jr2.config.ts");
  if (!existsSync(file)) return undefined;
  const config = (await load(file)).default;
  if (!config) throw new Error(`${file} exports no config`);
  return config;
}

export async function loadWorkflows(dir: string): Promise<Workflow[]> {
  const folder = join(dir, "workflows");
  const workflows: Workflow[] = [];
  for (const file of existsSync(folder) ? readdirSync(folder).sort() : []) {
    if (!/^[^_].*(?<!\.d)\.ts$/.test(file)) continue;
    const { machine } = await load(join(folder, file));
    if (!machine) throw new Error(`${file} exports no machine`);
    workflows.push({ name: basename(file, ".ts"), machine });
  }
  return workflows;
}

// An Agent or Effect has its Machine's route. A child Machine adds a hop, and a Workspace's body adds none.
function* descend(actor: Actor, name = "", route: Hop[] = [], pod?: Found): Generator<Found> {
  const found = { actor, name, route, pod };
  yield found;
  if (actor.is === "workspace") yield* descend(actor.body, "body", route, found);
  if (actor.is !== "machine") return;
  for (const [key, child] of Object.entries<Actor>(actor.actors)) {
    const isLeaf = child.is === "agent" || child.is === "effect";
    yield* descend(child, key, isLeaf ? route : [...route, key], pod);
  }
  for (const [state, { invoke }] of Object.entries<Actor>(actor.config.states ?? {})) {
    if (!invoke?.src?.is) continue;
    if (invoke.src.is !== "machine") throw new Error(`state ${state} invokes a Part inline`);
    yield* descend(invoke.src, "", [...route, { inline: `xstate.invoke.0.${actor.config.id}.${state}` }], pod);
  }
}

const only = (kind: string, all: Found[]) => all.filter(({ actor }) => actor.is === kind);
const pathOf = (route: Hop[]) => (route.every((hop) => typeof hop === "string") ? route : undefined);
const effectOf = ({ actor, name, route }: Found) => ({ name, path: pathOf(route), route, ...actor.data });
const modelsOf = (agents: Found[]) => [...new Set(agents.map(({ actor }) => actor.model))].filter((m) => m !== open).sort();
const isMenuOnly = ({ actor }: Found) => actor.workspace === "none";

function podOf(pod: Found, all: Found[]) {
  const inside = all.filter((found) => found.pod === pod);
  const { secrets = [], image, effector, repos } = pod.actor;
  const url = (slot: any) => (typeof slot === "string" ? slot : slot.url);
  return {
    path: pathOf(pod.route),
    route: pod.route,
    secrets,
    models: modelsOf(only("agent", inside).filter((found) => !isMenuOnly(found))),
    effects: only("effect", inside).map(effectOf).filter(({ placement }) => placement === "sandbox"),
    effector,
    image,
    bindings: Object.fromEntries(Object.entries(repos).map(([name, slot]) => [name, url(slot)])),
  };
}

export function placementWalkOf(workflows: Workflow[]) {
  const walks = workflows.map(({ name, machine }) => ({ workflow: name, all: [...descend(machine)] }));
  const menuOnly = walks.flatMap(({ all }) => only("agent", all).filter(isMenuOnly));
  return {
    effects: walks.flatMap(({ workflow, all }) => only("effect", all).map((found) => ({ workflow, effect: effectOf(found) }))),
    workspaces: walks.flatMap(({ workflow, all }) => only("workspace", all).map((found) => ({ workflow, pod: podOf(found, all) }))),
    ...(menuOnly.length && { instanceHarness: { models: modelsOf(menuOnly) } }),
  };
}

export function partsOf(machines: Actor[]) {
  const all = machines.flatMap((machine) => [...descend(machine)]);
  const pods = only("workspace", all);
  const urls = pods.flatMap(({ actor }) => [actor.image, actor.user, actor.effector?.image]);
  const slotOf = ({ name, route }: Found) => ({ slot: name, path: pathOf(route) });
  return {
    images: [...new Set(urls.filter((url) => url?.startsWith("file:")))].map((url) => {
      const dir = fileURLToPath(url);
      return { url, dir, name: basename(dir) };
    }),
    openSlots: pods.flatMap((pod) =>
      Object.keys(pod.actor.repos).flatMap((name) => (pod.actor.repos[name] === open ? slotOf({ ...pod, name }) : [])),
    ),
    openAgents: only("agent", all).filter(({ actor }) => actor.model === open).map(slotOf),
    openEffects: only("effect", all).filter(({ actor }) => actor.data.open).map(slotOf),
    composesSandbox: pods.length > 0,
  };
}
