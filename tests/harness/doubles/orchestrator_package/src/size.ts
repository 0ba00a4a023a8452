// A Workspace's Size, and its split between the containers of the pod.
import { exactly, optional, type Check } from "./shape.ts";

type Size = { limits: { memory?: string | number; cpu?: string | number } };

const MI = 2 ** 20;
const CUSTODIAN = { bytes: 64 * MI, millis: 50 };
const HARNESS_FLOOR = 256 * MI;

function amountOf(quantity: unknown): number {
  if (typeof quantity !== "string") return Number.isFinite(quantity) ? (quantity as number) : NaN;
  const [, digits, unit = ""] = quantity.trim().match(/^(\d*\.?\d+)([mkMGTPE]|[KMGTPE]i)?$/) ?? [];
  const power = unit === "m" ? -1 : " KMGTPE".indexOf(unit[0]?.toUpperCase() ?? " ");
  return Number(digits) * (unit.endsWith("i") ? 1024 : 1000) ** power;
}

const bytesOf = (quantity: unknown = 0) => Math.ceil(amountOf(quantity));
const millisOf = (quantity: unknown = 0) => Math.ceil(amountOf(quantity) * 1000 - 1e-9);
const positive: Check = (value, at) => (amountOf(value) > 0 ? undefined : `${at} must be a quantity above zero`);

export const sizeShape = exactly({ limits: exactly({ memory: optional(positive), cpu: optional(positive) }) });

// A Machine that states either limit takes nothing from the Instance.
export function resolveSize(machine?: Size, instance?: Size) {
  const isStated = machine !== undefined && (machine.limits.memory ?? machine.limits.cpu) !== undefined;
  const { memory, cpu } = (isStated ? machine : instance)?.limits ?? {};
  const sourceOf = (limit: unknown) => (limit === undefined ? "kit" : isStated ? "machine" : "instance");
  return {
    memory: { bytes: bytesOf(memory ?? "2Gi"), from: sourceOf(memory) },
    cpu: { millis: millisOf(cpu ?? 1), from: sourceOf(cpu) },
  };
}

export function splitSize({ memory, cpu }: ReturnType<typeof resolveSize>, user?: Size) {
  const harnessMemoryBytes = memory.bytes - CUSTODIAN.bytes - bytesOf(user?.limits.memory);
  if (harnessMemoryBytes < HARNESS_FLOOR) {
    throw new Error(`the ${memory.from}'s Size keeps ${harnessMemoryBytes / MI}Mi for the Harness, which needs 256Mi`);
  }
  if (cpu.millis - CUSTODIAN.millis - millisOf(user?.limits.cpu) <= 0) {
    throw new Error(`the ${cpu.from}'s Size keeps no cpu for the Harness`);
  }
  return { harnessMemoryBytes };
}
