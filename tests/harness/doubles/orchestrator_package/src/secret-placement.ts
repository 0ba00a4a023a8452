// What the config must hold for the Effects and Workspaces. Like jr2, it throws the first fault only.
import type { Actor } from "./index.ts";
import { repoIdentity } from "./repo-identity.ts";

export function refuseEffectSecrets(config: Actor, walk: Actor): void {
  for (const fault of faults(config, walk)) throw new Error(fault);
}

function* faults({ secrets = [], git }: Actor, { effects, workspaces }: Actor): Generator<string> {
  const names = secrets.map(({ name }) => name);
  for (const [index, name] of names.entries()) if (names.indexOf(name) < index) yield `secrets lists ${name} twice`;

  const placeOf = (workflow: string, { route, name }: Actor) => JSON.stringify([workflow, route, name]);
  const inWorkspaces = workspaces.flatMap(({ workflow, pod }) => pod.effects.map((effect) => placeOf(workflow, effect)));
  for (const { workflow, effect } of effects) {
    const at = `workflow "${workflow}": the Effect "${effect.name}"`;
    if (effect.file && !inWorkspaces.includes(placeOf(workflow, effect))) yield `${at} sends a file from no Workspace`;
    for (const name of effect.secrets ?? []) {
      if (!names.includes(name)) yield `${at} uses ${name}, which secrets does not list`;
      const { value } = secrets[names.indexOf(name)];
      if (value && value.length < 8) yield `the Effect secret ${name} has fewer than 8 characters`;
    }
  }

  const podKeys = workspaces.map(({ workflow, pod }) => placeOf(workflow, pod));
  for (const [index, { workflow, pod }] of workspaces.entries()) {
    const at = `workflow "${workflow}":`;
    if (podKeys.indexOf(podKeys[index]) < index) yield `${at} two Workspaces have the same route`;
    for (const name of pod.secrets) if (!names.includes(name)) yield `${at} a Workspace holds ${name}, which secrets does not list`;
    const slots = Object.keys(pod.bindings);
    for (const push of pod.effects.filter(({ kind }) => kind === "push")) {
      const url = pod.bindings[push.slot ?? (slots.length === 1 ? slots[0] : "")];
      const fault = url && pushFault(url, push, git?.credentials ?? []);
      // jr2 quotes the url whole, with any login in it.
      if (fault) yield `${at} the push "${push.name}" to (${url}) ${fault}`;
    }
  }
}

function pushFault(url: string, { sign, squash }: Actor, credentials: Actor[]): string | undefined {
  const { scheme, identity } = repoIdentity(url);
  if (scheme !== "https" && scheme !== "ssh") return "goes over neither https nor ssh";
  const prefixOf = ({ match }: Actor) => (match === "*" ? "" : match);
  const matching = credentials.filter((each) => identity.startsWith(prefixOf(each)));
  const [entry] = matching.sort((a, b) => prefixOf(b).length - prefixOf(a).length);
  if (!entry) return "matches no entry of git.credentials";
  const needed = scheme === "ssh" ? "sshKey" : "token";
  if (!(entry.push ?? entry)[needed]) return `has no ${needed} to push with`;
  if (sign && !entry.sign) return "has no key to sign with";
  if (squash && !entry.sign && !entry.committer) return "has no committer for its squash";
}
