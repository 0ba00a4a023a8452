// The library calls that the collection uses, with the answers that jr2 0.5.1 is known to give.
export * from "./assembly-checks.ts";
export * from "./charts.ts";
export * from "./index.ts";
export * from "./instance.ts";
export * from "./machine-doc.ts";
export * from "./parts.ts";
export * from "./secret-placement.ts";
export * from "./size.ts";
