// Safe Tool Specs were first run on a JVM, and older ones reach for its classes.

function refuse(name) {
  throw new Error(
    `Java.type(${toJson(name)}) is not available: there is no JVM here. ` +
      "Use fetch for HTTP, and safety.fs and safety.parser for files and parsing.",
  );
}

define(globalThis, { Java: { type: refuse } });
