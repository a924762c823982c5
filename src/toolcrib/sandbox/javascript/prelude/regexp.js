// The engine accepts the v flag but reads the pattern as if it had no Unicode flag at all. So a
// v regex is matched by a twin with the u flag, which the host writes. Redirecting to twins slows
// every regex, so it starts only once a regex that needs one may exist.

const NativeRegExp = RegExp;
const { prototype } = RegExp;
const { exec, compile } = prototype;
const nativeEval = eval;
const NativeFunction = Function;
const V_LITERAL_END = /(?<=\/[dgimsy]*)v[dgimsy]*(?![\w$])/y;
const ESCAPED = { "/": "\\/", "\n": "\\n", "\r": "\\r" };
const IU_LITERAL_END = /\/[dgmsy]*(i[dgmsy]*u|u[dgmsy]*i)/;
const NOT_WORD = String.raw`\0-\/:-@\[-\^\x60\{-\u017e\u0180-\u2129\u212b-\u{10ffff}`;
const twins = new WeakMap();
let translations = null;

class Twin extends NativeRegExp {}

// With the flags i and u, the engine ignores case for \p only inside brackets, and lets \W inside
// brackets match s and k.
function withCaseMended(source) {
  return source.replace(/\\[pP]\{[^}]*\}|\\[^]|\[(?:\\[^]|[^\]\\])*\]/g, (part) => {
    if (part[0] !== "[") return part.length > 2 ? `[${part}]` : part;
    return part.replace(/\\[^]/g, (escape) => (escape === "\\W" ? NOT_WORD : escape));
  });
}

function twinFor(source, flags) {
  if (flags.includes("v") && !translations.has(source)) {
    translations.set(source, host("regexp.withoutSets", source));
  }
  const mended = flags.includes("v") ? translations.get(source) : withCaseMended(source);
  // The class tells a twin from the regexes that need one.
  return new Twin(mended, flags.replace("v", "u"));
}

function redirected(native) {
  return function (...values) {
    const misread = this.unicodeSets || (this.unicode && this.ignoreCase);
    if (!misread || this instanceof Twin) return native.apply(this, values);
    if (!twins.has(this)) twins.set(this, twinFor(this.source, this.flags));
    const twin = twins.get(this);
    twin.lastIndex = this.lastIndex;
    const result = native.apply(twin, values);
    if (twin.global || twin.sticky) this.lastIndex = twin.lastIndex;
    return result;
  };
}

function redirectMatching() {
  if (translations !== null) return;
  translations = new Map();
  // The rest call exec, but step over an empty match by code units unless they see the flag u.
  for (const name of ["exec", Symbol.match, Symbol.matchAll, Symbol.replace, Symbol.split]) {
    define(prototype, { [name]: redirected(prototype[name]) });
  }
}

// The engine cannot compile every v pattern, so an empty regex stands in and shows the source.
function makeWithSets(pattern, flags, target) {
  redirectMatching();
  const text = pattern instanceof NativeRegExp ? pattern.source : `${pattern ?? ""}`;
  const regex = Reflect.construct(NativeRegExp, ["", flags], target);
  twins.set(regex, twinFor(text, flags));
  const source = text.replace(/\\.|[/\n\r]/g, (part) => ESCAPED[part] ?? part) || "(?:)";
  return define(regex, { source });
}

function hasCaseTrap(source) {
  return source.includes("\\") && ["\\p{", "\\P{", "\\W"].some((trap) => source.includes(trap));
}

function construct(_native, [pattern, flags], target) {
  const kind = target === Mended ? NativeRegExp : target;
  if (typeof pattern !== "string" && twins.has(pattern)) {
    [pattern, flags] = [pattern.source, flags ?? pattern.flags];
  }
  if (flags !== undefined && `${flags}`.includes("v")) {
    return makeWithSets(pattern, `${flags}`, kind);
  }
  const regex = Reflect.construct(NativeRegExp, [pattern, flags], kind);
  if (regex.unicode && regex.ignoreCase && hasCaseTrap(regex.source)) redirectMatching();
  return regex;
}

const Mended = new Proxy(NativeRegExp, {
  construct,
  apply(native, _receiver, values) {
    const unchanged = values[0] instanceof NativeRegExp && values[1] === undefined;
    return unchanged ? values[0] : construct(native, values, Mended);
  },
});

// Strings and comments can look the same, which costs only speed.
function mayHaveLiteral(source) {
  for (let at = source.indexOf("v"); at >= 0; at = source.indexOf("v", at + 1)) {
    if (!"/dgimsy".includes(source[at - 1])) continue;
    V_LITERAL_END.lastIndex = at;
    if (exec.call(V_LITERAL_END, source)) return true;
  }
  return false;
}

// The engine's fast path for replace needs the native constructor on the prototype.
function exposeConstructor() {
  define(prototype, { constructor: Mended });
}

function prepareFor(source) {
  if (source.includes("constructor") && /constructor(?!\s*\()|\.constructor/.test(source)) {
    exposeConstructor();
  }
  if (hasCaseTrap(source) && IU_LITERAL_END.test(source)) redirectMatching();
  if (!mayHaveLiteral(source)) return;
  redirectMatching();
  try {
    NativeFunction(source);
  } catch (error) {
    if (error.message !== "invalid class range") return;
    throw new SyntaxError(
      "A regex literal has an invalid class range, or one that this engine cannot read with the " +
        'v flag. Write it as new RegExp(String.raw`...`, "v").',
    );
  }
}

// Scanning is slow here, so the host may vouch for the source; see has_plain_regexes in regexp.py.
beforeRun.push((job) => job.plainRegexes || prepareFor(job.source));

for (const sample of [() => {}, async () => {}, function* () {}, async function* () {}]) {
  const family = Object.getPrototypeOf(sample);
  const make = (native, values, target) => {
    const texts = values.map((value) => `${value}`);
    texts.forEach(prepareFor);
    return Reflect.construct(native, texts, target);
  };
  const watched = new Proxy(family.constructor, {
    construct: make,
    apply: (native, _receiver, values) => make(native, values, native),
  });
  Object.defineProperty(family, "constructor", { value: watched });
}

define(prototype, {
  compile(pattern, flags) {
    if (this.unicodeSets || pattern?.unicodeSets || `${flags}`.includes("v")) {
      throw new TypeError("compile does not support the v flag; use new RegExp.");
    }
    return compile.call(this, pattern, flags);
  },
});

define(globalThis, {
  RegExp: Mended,
  Function: NativeFunction.prototype.constructor,
  // A wrapper would make every eval indirect, so the code that it gets cannot be looked at.
  get eval() {
    redirectMatching();
    exposeConstructor();
    return nativeEval;
  },
  set eval(value) {
    define(globalThis, { eval: value });
  },
});
