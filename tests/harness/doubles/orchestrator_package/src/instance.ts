// What jr2 reads from an Instance's folder.
import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Workflow } from "./parts.ts";
import { demand, either, exactly, filled, having, listOf, mapOf, optional, text } from "./shape.ts";
import { sizeShape } from "./size.ts";

const load = (file: string) => import(pathToFileURL(file).href);

const person = { name: filled, email: filled };
const texts = optional(listOf(text));
const credential = exactly({
  match: filled,
  token: optional(filled),
  sshKey: optional(filled),
  push: optional(either(exactly({ sshKey: filled }), exactly({ token: filled }))),
  sign: optional(either(exactly({ sshKey: filled, ...person }), exactly({ gpgKey: filled, ...person }))),
  committer: optional(exactly(person)),
});
const secretEntry = exactly({
  name: filled,
  value: optional(text),
  valueFrom: optional(exactly({ secretKeyRef: exactly({ name: filled, key: filled }) })),
  hosts: texts,
  headers: texts,
  paths: texts,
});
// jr2 leaves every other key to the compiler.
const SECTIONS = {
  git: having({ credentials: optional(listOf(credential)) }),
  secrets: listOf(secretEntry),
  harness: having({ catalog: optional(mapOf(exactly({ baseUrl: text }))) }),
  sandbox: having({ resources: optional(sizeShape) }),
  priorityClasses: exactly({ control: optional(filled), sandbox: optional(filled) }),
};

export async function loadConfig(dir: string): Promise<unknown> {
  const file = join(dir, "jr2.config.ts");
  if (!existsSync(file)) return undefined;
  const config = (await load(file)).default;
  if (!config) throw new Error(`${file} exports no config`);
  for (const [key, check] of Object.entries(SECTIONS)) demand(optional(check), config[key], `${file} at ${key}`);
  return config;
}

export async function loadWorkflows(dir: string): Promise<Workflow[]> {
  const folder = join(dir, "workflows");
  const workflows: Workflow[] = [];
  for (const file of existsSync(folder) ? readdirSync(folder).sort() : []) {
    if (!/^[^_].*(?<!\.d)\.ts$/.test(file)) continue;
    if (!/^[a-z0-9][a-z0-9-]*\.ts$/.test(file)) throw new Error(`${file} needs a name of a-z, 0-9 and "-"`);
    const { machine } = await load(join(folder, file));
    if (!machine) throw new Error(`${file} exports no machine`);
    workflows.push({ name: basename(file, ".ts"), machine });
  }
  return workflows;
}

export async function defaultImageContext(dir: string): Promise<string | undefined> {
  const context = join(dir, "images/default");
  if (!existsSync(context)) return undefined;
  if (!existsSync(join(context, "Dockerfile"))) throw new Error(`images/default lacks ${join(context, "Dockerfile")}`);
  return context;
}
