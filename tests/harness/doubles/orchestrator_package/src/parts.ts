// The walk over the Machines.
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { open, type Actor } from "./index.ts";
import { sourcesOf, statesOf } from "./states.ts";

export type Workflow = { name: string; machine: Actor };
type Hop = string | { inline: string };
// `pod` is the nearest Workspace above the actor.
type Found = { actor: Actor; name: string; route: Hop[]; pod?: Found };

// An Agent or Effect has its Machine's route. A child Machine adds a hop, and a Workspace's body adds none.
export function* descend(actor: Actor, name = "", route: Hop[] = [], pod?: Found): Generator<Found> {
  const found = { actor, name, route, pod };
  yield found;
  if (actor.is === "workspace") yield* descend(actor.body, "body", route, found);
  if (actor.is !== "machine") return;
  for (const [key, child] of Object.entries<Actor>(actor.actors)) {
    const addsHop = child.is === "machine" || child.is === "workspace";
    yield* descend(child, key, addsHop ? [...route, key] : route, pod);
  }
  for (const state of statesOf(actor.config)) {
    for (const [index, src] of sourcesOf(state).entries()) {
      if (!src?.is) continue;
      if (src.is !== "machine") throw new Error(`state ${state.id} invokes a Part inline`);
      yield* descend(src, "", [...route, { inline: `xstate.invoke.${index}.${state.id}` }], pod);
    }
  }
}

const only = (kind: string, all: Found[]) => all.filter(({ actor }) => actor.is === kind);
const pathOf = (route: Hop[]) => (route.every((hop) => typeof hop === "string") ? route : undefined);
const effectOf = ({ actor, name, route }: Found) => ({ name, path: pathOf(route), route, ...actor.data });

// The Agents, and the Open bodies for their Charts, whose Turns run in the Instance Harness or else in a Workspace.
function speakers(all: Found[], menuOnly: boolean): Found[] {
  const runsHere = (access: string) => (access === "none") === menuOnly;
  return [
    ...only("agent", all).filter(({ actor }) => runsHere(actor.workspace)),
    ...only("openBody", all).filter(({ actor }) => actor.allows.workspace.some(runsHere)),
  ];
}

function modelsOf(found: Found[]): string[] {
  const models = found.flatMap(({ actor }) => actor.allows?.models ?? actor.model);
  return [...new Set(models)].filter((model) => model !== open).sort();
}

function podOf(pod: Found, all: Found[]) {
  const inside = all.filter((found) => found.pod === pod);
  const { secrets = [], image, effector, repos } = pod.actor;
  const url = (slot: any) => (typeof slot === "string" ? slot : slot.url);
  return {
    path: pathOf(pod.route),
    route: pod.route,
    secrets,
    models: modelsOf(speakers(inside, false)),
    effects: only("effect", inside).map(effectOf).filter(({ placement }) => placement === "sandbox"),
    ...(effector && { effector }),
    ...(image && { image }),
    bindings: Object.fromEntries(Object.entries(repos).map(([name, slot]) => [name, url(slot)])),
  };
}

export function placementWalkOf(workflows: Workflow[]) {
  const walks = workflows.map(({ name, machine }) => ({ workflow: name, all: [...descend(machine)] }));
  const menuOnly = walks.flatMap(({ all }) => speakers(all, true));
  return {
    effects: walks.flatMap(({ workflow, all }) => only("effect", all).map((found) => ({ workflow, effect: effectOf(found) }))),
    workspaces: walks.flatMap(({ workflow, all }) => only("workspace", all).map((found) => ({ workflow, pod: podOf(found, all) }))),
    ...(menuOnly.length && { instanceHarness: { models: modelsOf(menuOnly) } }),
  };
}

export function partsOf(machines: Actor[]) {
  const all = machines.flatMap((machine) => [...descend(machine)]);
  const pods = only("workspace", all);
  const urls = pods.flatMap(({ actor }) => [actor.image, actor.user?.image ?? actor.user, actor.effector?.image]);
  const slotOf = ({ name, route }: Found) => ({ slot: name, path: pathOf(route) });
  const openSlotsOf = ({ repos }: Actor) => (repos === open ? [undefined] : Object.keys(repos).filter((slot) => repos[slot] === open));
  return {
    effects: only("effect", all).map(effectOf),
    images: [...new Set(urls.filter((url) => url?.startsWith("file:")))].map((url) => {
      const dir = fileURLToPath(url);
      return { url, dir, name: basename(dir) };
    }),
    openSlots: pods.flatMap((pod) => openSlotsOf(pod.actor).map((name) => slotOf({ ...pod, name }))),
    openAgents: only("agent", all).filter(({ actor }) => actor.model === open).map(slotOf),
    openEffects: only("effect", all).filter(({ actor }) => actor.data.open).map(slotOf),
    sizes: pods.map(({ actor: { resources, user }, route }) => ({
      path: pathOf(route),
      route,
      ...(resources && { resources }),
      ...(user?.resources && { user: user.resources }),
    })),
    composesSandbox: pods.length > 0,
  };
}
