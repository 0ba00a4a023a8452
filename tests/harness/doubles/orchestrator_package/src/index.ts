// What a Workflow imports. Nothing here runs a Machine: each call only records what the walk needs.
import { repoIdentity } from "./repo-identity.ts";
import { demand, either, exactly, filled, having, isRecord, listOf, optional } from "./shape.ts";
import { sizeShape } from "./size.ts";
import { sourcesOf, statesOf } from "./states.ts";

export { defineEvent } from "@jr2/agent-protocol";

export type Actor = Record<string, any>;
type Secret = { secret: string };

export const open: unique symbol = Symbol("open");

export const defineConfig = <T>(config: T): T => config;
export const secret = (name: string): Secret => ({ secret: name });
export const bearer = (token: Secret) => ({ bearer: token });
export const file = (path: string, options: { slot?: string } = {}) => ({ path, ...options });

export function jr2Setup({ actors = {} }: { actors?: Record<string, Actor> }) {
  return { createMachine: (config: Actor): Actor => withFaultRoutes({ is: "machine", actors, config }) };
}

function withFaultRoutes(machine: Actor): Actor {
  for (const state of statesOf(machine.config)) {
    const events = [...state.above, state].flatMap(({ config }) => Object.keys(config.on ?? {}));
    const isRouted = ["agent.fault", "agent.*", "*"].some((event) => events.includes(event));
    if (!isRouted && sourcesOf(state).some((src) => machine.actors[src]?.is === "agent")) {
      throw new Error(`state ${state.id} invokes an Agent and has no route for "agent.fault"`);
    }
  }
  return machine;
}

export const agent = (definition: Actor): Actor => ({ is: "agent", ...definition });

export const chartSchema = { type: "object" };
export const openBody = (declaration: Actor): Actor => ({ is: "openBody", ...declaration });

const workspaceShape = having({
  image: optional(filled),
  user: optional(either(filled, exactly({ image: filled, resources: optional(sizeShape) }))),
  resources: optional(sizeShape),
  secrets: optional(listOf(filled)),
  effector: optional(exactly({ image: filled })),
});

export function workspace(body: Actor, options: Actor): Actor {
  demand(workspaceShape, options, "workspace(): options");
  const { repos } = options;
  if (repos !== open && !(isRecord(repos) && Object.keys(repos).length)) throw new Error("workspace() needs a Repo Slot in repos");
  for (const [slot, value] of Object.entries<any>(repos)) {
    if (!/^[A-Za-z][\w.-]*$/.test(slot)) throw new Error(`workspace(): "${slot}" cannot name a Repo Slot`);
    if (value !== open && typeof value !== "function") repoIdentity(value?.url ?? String(value));
  }
  return { is: "workspace", body, ...options };
}

export function http({ method, url, timeout = 30_000, body, ...rest }: Actor): Actor {
  return effect("http", body ? "sandbox" : "instance", timeout, {
    method,
    ...targetOf(url),
    secrets: secretsIn(rest),
    idempotent: false,
    ...(body && { file: true, slot: body.slot }),
  });
}

export function push({ slot, sign = false, squash = false }: Actor = {}): Actor {
  return effect("push", "sandbox", 120_000, { slot, sign, squash, force: false, pin: false, secrets: [] });
}

export function command({ argv, env }: Actor): Actor {
  const secrets = secretsIn(env);
  return effect("command", secrets.length ? "sandbox" : "harness", 600_000, { argv, ...(secrets.length && { secrets }) });
}

export function dispatch(workflow: string, { target, input, timeout = 30_000 }: Actor = {}): Actor {
  const foreign = target && targetOf(target.url);
  const fields = { workflow, wait: false, ...foreign, secrets: secretsIn(target), ...(input && { input: { properties: input.shape } }) };
  return effect("dispatch", target ? "instance" : "orchestrator", timeout, fields);
}

function effect(kind: string, placement: string, timeoutMs: number, fields: Actor): Actor {
  return { is: "effect", data: { kind, placement, timeoutMs, ...fields } };
}

function targetOf(url: string | typeof open): Actor {
  if (url === open) return { open: ["url"] };
  const { protocol, hostname, port } = new URL(url);
  const scheme = protocol.slice(0, -1);
  return { target: { scheme, host: hostname.replace(/[[\]]/g, ""), port: Number(port || (scheme === "http" ? 80 : 443)) } };
}

function secretsIn(value: any): string[] {
  if (typeof value?.secret === "string") return [value.secret];
  return value?.constructor === Object ? [...new Set(Object.values(value).flatMap(secretsIn))] : [];
}
