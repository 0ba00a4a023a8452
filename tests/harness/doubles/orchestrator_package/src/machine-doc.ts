// Of jr2's warnings, this has one: an Agent's event that leads to two places on one path of states.
import type { Actor } from "./index.ts";
import { descend } from "./parts.ts";
import { sourcesOf, statesOf, targetsOf } from "./states.ts";

function* warningsOf({ actors, config }: Actor): Generator<string> {
  for (const state of statesOf(config)) {
    if (![...state.above, state].flatMap(sourcesOf).some((src) => actors[src]?.is === "agent")) continue;
    for (const [event, transitions] of Object.entries(state.config.on ?? {})) {
      const differs = ({ config: { on } }: Actor) => on?.[event] && `${targetsOf(on[event])}` !== `${targetsOf(transitions)}`;
      const outer = !/[.*]/.test(event) && state.above.find(differs);
      if (outer) yield `"${event}" means one thing in ${outer.id} and another in ${state.id}`;
    }
  }
}

export function serializeMachine(workflow: string, machine: Actor): Actor {
  const machines = [...descend(machine)].map(({ actor }) => actor).filter(({ is }) => is === "machine");
  return { workflow, bodies: machines.map((each) => ({ id: each.config.id, seats: [], warnings: [...warningsOf(each)] })) };
}

export const machineBodies = (doc: Actor): Actor[] => [...doc.bodies];
