// Console lines go to the call's logs, never into its result.

const MOST_LINES = 1000;
let lines = 0;

function readable(_key, value) {
  if (typeof value === "bigint") return String(value);
  if (value instanceof Map) return Object.fromEntries(value);
  return value instanceof Set ? [...value] : value;
}

function show(value) {
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Error || value instanceof RegExp) return String(value);
  try {
    return toJson(value, readable) ?? String(value);
  } catch {
    return Object.prototype.toString.call(value);
  }
}

function writer(prefix) {
  return (...values) => {
    // One line past the cap lets the host note that some were dropped.
    if (++lines <= MOST_LINES + 1) host("system.log", prefix + values.map(show).join(" "));
  };
}

const log = writer("");
define(globalThis, {
  console: {
    ...{ log, info: log, debug: log, dir: log, table: log, trace: log },
    ...{ warn: writer("warning: "), error: writer("error: ") },
  },
});
