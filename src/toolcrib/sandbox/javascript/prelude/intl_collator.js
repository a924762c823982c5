// Intl.Collator and localeCompare. A sort compares each string many times, so each gets a cached
// key that `<` orders. The host gives the weights of what is beyond ASCII, once for each letter.

const { tagsOf } = Intl;
delete Intl.tagsOf;

const ROOT_LANGUAGES = ["de", "en", "fr", "id", "it", "ms", "nl", "pt"];
const TAILORED_LANGUAGES = ["es", "ko", "pl", "ru", "sv"];
// A language and a region, with no extension. Canadian French reads accents backwards.
const PLAIN_TAG = /^(?!fr-CA)([a-z]{2})(-[A-Z]{2}|-\d{3})?$/;

const ASCII_PUNCTUATION = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%";
const ASCII_ORDER = `${ASCII_PUNCTUATION}\`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz`;
const BEYOND_ASCII = /[^\0-\x7f]/;
// A letter with its marks, and the Thai or Lao vowel that is written before it but sorts after.
const CLUSTERS = /(?:[เ-ไ][ก-ฮ]|[ເ-ໄ][ກ-ຮໜ-ໟ]|[lL][·\u0387]|[^])\p{M}*/gu;

const [PLAIN, LOWER, UPPER] = [0x20, 0x02, 0x08];
const UPPER_VARIANTS = new Set([0x08, 0x09, 0x0a, 0x0b, 0x0c, 0x0e, 0x11, 0x12, 0x1d]);
const CLUSTERS_PER_REQUEST = 1000;
const CACHED_CHARACTERS = 8_000_000;
const ENTRY_OVERHEAD = 50;
const unit = String.fromCharCode;

// Two units, neither of them the zero that separates a key's levels.
const wide = (number) => unit((number >> 15) + 1, (number & 0x7fff) + 1);

function asciiElements(character) {
  const lower = character.toLowerCase();
  const primary = ASCII_ORDER.indexOf(lower) + 1;
  return primary ? [[primary, PLAIN, lower === character ? LOWER : UPPER]] : [];
}

// A cluster's share of each level of a key: letters, accents, and case or other variants.
function levelsOf(elements, { sensitivity, caseFirst }) {
  let [letters, accents, variants] = ["", "", ""];
  for (const [primary, secondary, tertiary] of elements) {
    const caseRank = UPPER_VARIANTS.has(tertiary) === (caseFirst === "upper") ? 1 : 2;
    if (primary) letters += wide(primary);
    if (secondary && (sensitivity === "accent" || sensitivity === "variant")) {
      accents += unit(secondary);
    }
    if (tertiary && primary && sensitivity === "case") variants += unit(caseRank);
    if (tertiary && sensitivity === "variant") {
      variants += unit((caseFirst === "false" ? 0 : caseRank << 8) | tertiary);
    }
  }
  return [letters, accents, variants];
}

// Gives the function from a text to its key. `weigh` gives the elements of each of some clusters.
function keyMaker(settings, split, weigh) {
  const known = new Map();
  let landmarks = null; // the weights of the first digit and of the first symbol

  function learn(clusters) {
    landmarks ??= weigh(["0", "`"]).map(([[primary]]) => primary);
    const firstSymbol = landmarks[1];
    weigh(clusters).forEach((elements, index) => {
      const isPunctuation = ([primary]) => primary > 0 && primary < firstSymbol;
      const ignored = settings.ignorePunctuation && elements.some(isPunctuation);
      const kept = ignored ? elements.filter(([primary]) => primary >= firstSymbol) : elements;
      known.set(clusters[index], levelsOf(kept, settings));
    });
  }

  // A longer number is larger, and numbers of one length compare digit by digit.
  function numberLevels(digits) {
    if (landmarks === null) learn(["0"]);
    const ascii = BEYOND_ASCII.test(digits) ? host("intlCollation.digits", digits) : digits;
    const value = ascii.replace(/^0+/, "");
    const [start, ...rest] = levelsOf([[landmarks[0], PLAIN, LOWER]], settings);
    return [start + wide(value.length) + value, ...rest];
  }

  function learnFrom(clusters) {
    const unknown = [...new Set(clusters)].filter((cluster) => !known.has(cluster));
    while (unknown.length > 0) learn(unknown.splice(0, CLUSTERS_PER_REQUEST));
  }

  function build(text) {
    const [letters, accents, variants] = [[], [], []];
    const add = (levels) => {
      letters.push(levels[0]);
      accents.push(levels[1]);
      variants.push(levels[2]);
    };
    (settings.numeric ? text.split(/(\p{Nd}+)/u) : [text]).forEach((piece, index) => {
      if (index % 2 === 1) return add(numberLevels(piece));
      const clusters = split(piece);
      for (let at = 0; at < clusters.length; at++) {
        if (!known.has(clusters[at])) learnFrom(clusters);
        add(known.get(clusters[at]));
      }
    });
    return [letters.join(""), accents.join(""), variants.join("")].join("\0");
  }

  return build;
}

// Keeps the keys of as many texts as a large sort has, and starts again beyond that.
function remembering(keyOf) {
  const keys = new Map();
  let size = 0;
  return (text) => {
    let key = keys.get(text);
    if (key !== undefined) return key;
    key = keyOf(text);
    size += key.length + text.length + ENTRY_OVERHEAD;
    if (size > CACHED_CHARACTERS) {
      keys.clear();
      size = 0;
    }
    keys.set(text, key);
    return key;
  };
}

function makeCompare(settings) {
  const language = settings.locale.slice(0, 2);
  const buildAscii = keyMaker(
    settings,
    (text) => text,
    (characters) => characters.map(asciiElements),
  );
  const buildFull = keyMaker(
    settings,
    (text) => text.match(CLUSTERS) ?? [],
    (clusters) => host("intlCollation.weigh", language, clusters),
  );
  const asciiKey = remembering((text) => (BEYOND_ASCII.test(text) ? "" : buildAscii(text)));
  const fullKey = remembering(buildFull);
  return (left, right) => {
    const first = `${left}`;
    const second = `${right}`;
    // The two kinds of key have different weights, so a pair must use one kind.
    const firstAscii = asciiKey(first);
    const secondAscii = firstAscii && asciiKey(second);
    const firstKey = secondAscii ? firstAscii : fullKey(first);
    const secondKey = secondAscii || fullKey(second);
    return firstKey < secondKey ? -1 : firstKey > secondKey ? 1 : 0;
  };
}

function isSupported(tag) {
  const language = PLAIN_TAG.exec(tag)?.[1];
  return ROOT_LANGUAGES.includes(language) || TAILORED_LANGUAGES.includes(language);
}

function choice(name, value, allowed) {
  if (value === undefined) return allowed[0];
  if (allowed.includes(`${value}`)) return `${value}`;
  throw new RangeError(
    `${name}: '${value}' is not supported in this sandbox. Use ${allowed.join(" or ")}.`,
  );
}

function resolve(locales, options) {
  const locale = tagsOf(locales)[0] ?? "en-US";
  if (!isSupported(locale)) {
    const languages = [...ROOT_LANGUAGES, ...TAILORED_LANGUAGES].sort().join(", ");
    throw new RangeError(
      `Comparing text in the locale '${locale}' is not supported in this sandbox. ` +
        `Leave the locale out, or use one of ${languages}.`,
    );
  }
  return {
    locale,
    usage: choice("usage", options.usage, ["sort"]),
    sensitivity: choice("sensitivity", options.sensitivity, ["variant", "base", "accent", "case"]),
    ignorePunctuation: Boolean(options.ignorePunctuation),
    collation: choice("collation", options.collation, ["default"]),
    numeric: Boolean(options.numeric),
    caseFirst: choice("caseFirst", options.caseFirst, ["false", "upper", "lower"]),
  };
}

// Collations by their arguments, because localeCompare is given the same ones for every pair.
const collations = new Map();

function collationFor(locales, options = {}) {
  const { usage, sensitivity, ignorePunctuation, collation, numeric, caseFirst } = options;
  const flags = `${!ignorePunctuation} ${!numeric}`;
  const name = `${toJson(locales)} ${usage} ${sensitivity} ${collation} ${caseFirst} ${flags}`;
  if (!collations.has(name)) {
    const settings = resolve(locales, options);
    collations.set(name, { settings, compare: makeCompare(settings) });
  }
  return collations.get(name);
}

const states = new WeakMap();

function stateOf(collator) {
  if (!states.has(collator)) throw new TypeError("The receiver is not an Intl.Collator.");
  return states.get(collator);
}

// Not a class, because it may be called without `new`.
function Collator(locales = undefined, options = undefined) {
  if (!new.target) return new Collator(locales, options);
  states.set(this, collationFor(locales, options));
}

define(Collator, { supportedLocalesOf: (locales) => tagsOf(locales).filter(isSupported) });
define(Collator.prototype, {
  get compare() {
    return stateOf(this).compare;
  },
  resolvedOptions() {
    return { ...stateOf(this).settings };
  },
  [Symbol.toStringTag]: "Intl.Collator",
});
define(Intl, { Collator });

const usual = collationFor();

define(String.prototype, {
  localeCompare(other, locales, options) {
    "use strict"; // keeps `this` from being boxed for every comparison
    if (this == null) throw new TypeError("localeCompare was called on null or undefined.");
    const isUsual = locales === undefined && options === undefined;
    return (isUsual ? usual : collationFor(locales, options)).compare(this, other);
  },
});
