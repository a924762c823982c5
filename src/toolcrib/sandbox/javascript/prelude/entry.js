// Runs the tool's code. The host calls `step` with the job, runs the promise queue, and calls
// `step` again for the outcome, which outcome.py reads.

const evaluate = eval; // an indirect eval is global and not strict
const { rawJSON } = JSON;
let outcome = "?";
let exactLines = true;

function exactIntegers(_key, value) {
  return typeof value === "bigint" ? rawJSON(String(value)) : value;
}

function serialise(value) {
  try {
    return toJson(value);
  } catch (error) {
    // A replacer is slow, so it is used only for the results that need one.
    if (!/BigInt/.test(error?.message)) throw error;
    return toJson(value, exactIntegers);
  }
}

function describe(thrown) {
  try {
    const plain = typeof thrown === "object" && thrown !== null && !(thrown instanceof Error);
    return plain && thrown.toString === Object.prototype.toString ? toJson(thrown) : String(thrown);
  } catch {
    return "The code threw a value that cannot be shown.";
  }
}

function fail(thrown, compiling) {
  const text = toJson(String(describe(thrown)));
  const stack = toJson(typeof thrown?.stack === "string" ? thrown.stack : "");
  const refusal = toJson(refusals.get(thrown) ?? null);
  const facts = `"refusal":${refusal},"compiling":${compiling},"exactLines":${exactLines}`;
  outcome = `!{"text":${text},"stack":${stack},${facts}}`;
}

// line_marks.py says why the marks are there, and why they may have to go.
function compile({ source, lineMarks }) {
  try {
    return evaluate(source);
  } catch {
    const bind = evaluate(lineMarks.reduce((text, mark) => text.replaceAll(mark, ""), source));
    exactLines = false;
    return bind;
  }
}

async function run(job) {
  let compiling = true;
  try {
    for (const prepare of beforeRun) prepare(job);
    const bind = compile(job);
    compiling = false;
    const { args, variables } = job;
    const valueOf = (name) => {
      const owner = Object.hasOwn(variables, name) ? variables : args;
      return Object.hasOwn(owner, name) ? owner[name] : undefined;
    };
    const value = job.compileOnly ? null : await bind(args, ...job.names.map(valueOf))();
    for (const check of afterRun) check();
    outcome = `=${serialise(value) ?? "null"}`;
  } catch (thrown) {
    fail(thrown, compiling);
  }
}

function step(message) {
  if (message === "") return outcome;
  run(parseJson(message));
  return "";
}

define(globalThis, {
  __enter() {
    delete globalThis.__enter;
    return step;
  },
});
