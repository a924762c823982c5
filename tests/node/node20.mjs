// Lets the conformance suite load on Node 20. It imports fs.globSync, which came with Node 22, but
// calls it only to grade SDKs. This gives it one that throws, so a real use cannot go unnoticed.
import fs from "node:fs";
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

const STAND_IN = `data:text/javascript,
  export * from "node:fs";
  export { default } from "node:fs";
  export function globSync() { throw new Error("fs.globSync needs Node 22"); }`;

export function resolve(specifier, context, next) {
  const isSuite = context.parentURL?.includes("/@modelcontextprotocol/conformance/");
  return next(isSuite && specifier === "fs" ? STAND_IN : specifier, context);
}

if (isMainThread && !fs.globSync) register(import.meta.url);
