// Enough of a schema checker for jr2's strict shapes. A check gives its first fault, which starts with the place.
export type Check = (value: any, at: string) => string | undefined;

export const isRecord = (value: any) => typeof value === "object" && value !== null && !Array.isArray(value);
const first = (faults: (string | undefined)[]) => faults.find(Boolean);

export const anything: Check = () => undefined;
export const text: Check = (value, at) => (typeof value === "string" ? undefined : `${at} must be a string`);
export const filled: Check = (value, at) => text(value, at) ?? (value ? undefined : `${at} must not be empty`);

export const optional = (check: Check): Check => (value, at) => (value === undefined ? undefined : check(value, at));

export const either = (...checks: Check[]): Check => (value, at) =>
  checks.every((check) => check(value, at)) ? `${at} has none of the accepted forms` : undefined;

export const listOf = (check: Check): Check => (value, at) =>
  Array.isArray(value) ? first(value.map((item, index) => check(item, `${at}[${index}]`))) : `${at} must be a list`;

export const mapOf = (check: Check): Check => (value, at) =>
  isRecord(value) ? first(Object.keys(value).map((key) => check(value[key], `${at}.${key}`))) : `${at} must be an object`;

// Keys beside these pass.
export const having = (fields: Record<string, Check>): Check => (value, at) =>
  mapOf(anything)(value, at) ?? first(Object.keys(fields).map((key) => fields[key](value[key], `${at}.${key}`)));

export const exactly = (fields: Record<string, Check>): Check => (value, at) =>
  having(fields)(value, at) ??
  first(Object.keys(value).map((key) => (Object.hasOwn(fields, key) ? undefined : `${at}.${key} is not accepted`)));

export function demand(check: Check, value: any, at: string): void {
  const fault = check(value, at);
  if (fault) throw new Error(fault);
}
