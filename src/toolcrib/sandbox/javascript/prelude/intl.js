// Intl's formatters and the toLocale… methods. helpers/intl/ checks the options and does the work.
// intl_collator.js, which loads next, adds Intl.Collator.

const LANGUAGE_TAG = /^([a-z]{2,3}|[a-z]{5,8})(-[a-z0-9]{1,8})*$/i;
const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?$/i;
const { getTime } = Date.prototype;

const DATE_OPTIONS = `calendar numberingSystem hour12 hourCycle timeZone weekday era year month day
  dayPeriod hour minute second fractionalSecondDigits timeZoneName formatMatcher dateStyle
  timeStyle`.split(/\s+/);
const NUMBER_OPTIONS = `numberingSystem style currency currencyDisplay currencySign notation
  minimumIntegerDigits minimumFractionDigits maximumFractionDigits minimumSignificantDigits
  maximumSignificantDigits roundingIncrement roundingMode roundingPriority trailingZeroDisplay
  compactDisplay useGrouping signDisplay`.split(/\s+/);

function canonicalTag(tag) {
  if (typeof tag !== "string") throw new TypeError("A locale is a string, such as en-US.");
  if (!LANGUAGE_TAG.test(tag)) {
    throw new RangeError(`${toJson(tag)} is not a language tag. Write one like en-US.`);
  }
  return tag
    .toLowerCase()
    .replace(/^(\w+)(-[a-z]{4}\b)?(-[a-z]{2}\b)?/, (_, language, script = "", region = "") => {
      return language + script.slice(0, 2).toUpperCase() + script.slice(2) + region.toUpperCase();
    });
}

function tagsOf(locales) {
  if (locales === undefined) return [];
  const tags = new Set(Array.from(typeof locales === "string" ? [locales] : locales, canonicalTag));
  // No engine has these, so code passes them to get the default locale.
  return [...tags].filter((tag) => tag !== "default" && tag !== "und");
}

// The text by which the host knows a formatter. Only the first locale counts: to pass over one
// that is unsupported here would give another answer than a full engine does.
function describeFormat(names, locales, options = {}, caller = undefined) {
  const chosen = { locale: tagsOf(locales)[0] ?? "en-US", caller };
  for (const name of names) {
    const value = options[name];
    if (value === undefined) continue;
    const isFlag = name === "hour12" || (name === "useGrouping" && (value === true || !value));
    chosen[name] = isFlag ? Boolean(value) : String(value);
  }
  return toJson(chosen);
}

function timeText(date) {
  return String(date === undefined ? Date.now() : +date);
}

function numberText(value) {
  if (typeof value?.valueOf() === "bigint") return String(value);
  // A string keeps the digits that a Number would lose.
  if (typeof value === "string" && DECIMAL.test(value) && isFinite(value)) return value;
  return Object.is(+value, -0) ? "-0" : String(+value);
}

function refusal(name, instead) {
  return function () {
    throw new TypeError(`${name} is not supported in this sandbox. ${instead}`);
  };
}

function formatter(name, helper, optionNames, textOf) {
  const states = new WeakMap();
  const stateOf = (instance) => {
    if (!states.has(instance)) throw new TypeError(`The receiver is not an Intl.${name}.`);
    return states.get(instance);
  };
  // Not a class, because it may be called without `new`.
  function Formatter(locales = undefined, options = undefined) {
    if (!new.target) return new Formatter(locales, options);
    const format = describeFormat(optionNames, locales, options, name);
    states.set(this, {
      format,
      resolved: host(`${helper}.resolve`, format),
      bound: (value) => host(`${helper}.text`, format, textOf(value)),
    });
  }
  const eachEnd = "Format each end by itself.";
  define(Formatter.prototype, {
    get format() {
      return stateOf(this).bound;
    },
    formatToParts(value) {
      const parts = host(`${helper}.parts`, stateOf(this).format, textOf(value));
      return parts.map(([type, text]) => ({ type, value: text }));
    },
    resolvedOptions() {
      return { ...stateOf(this).resolved };
    },
    formatRange: refusal(`Intl.${name}'s formatRange`, eachEnd),
    formatRangeToParts: refusal(`Intl.${name}'s formatRangeToParts`, eachEnd),
    [Symbol.toStringTag]: `Intl.${name}`,
  });
  return define(Formatter, {
    name,
    supportedLocalesOf(locales) {
      const supported = host("intlLocales.tags");
      return tagsOf(locales).filter((tag) => supported.includes(tag));
    },
  });
}

const Intl = define(
  {},
  {
    DateTimeFormat: formatter("DateTimeFormat", "intlDates", DATE_OPTIONS, timeText),
    NumberFormat: formatter("NumberFormat", "intlNumbers", NUMBER_OPTIONS, numberText),
    [Symbol.toStringTag]: "Intl",
  },
);
// Lent to intl_collator.js, which removes it.
define(Intl, { tagsOf });

const ALTERNATIVES = {
  DisplayNames: "Keep a table of the names that you need.",
  DurationFormat: "Format each unit with Intl.NumberFormat.",
  ListFormat: "Use Array.prototype.join.",
  Locale: "Pass the language tag as a string.",
  PluralRules: "Compare the count yourself.",
  RelativeTimeFormat: "Build the phrase from the difference of two dates.",
  Segmenter: "Use Array.from for code points, or a regular expression for words.",
  getCanonicalLocales: "Pass the language tag as it is.",
  supportedValuesOf: "Try the value and catch the RangeError.",
};
for (const [name, instead] of Object.entries(ALTERNATIVES)) {
  define(Intl, { [name]: refusal(`Intl.${name}`, instead) });
}
define(globalThis, { Intl });

for (const method of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
  define(Date.prototype, {
    [method](locales = undefined, options = undefined) {
      const time = getTime.call(this);
      if (Number.isNaN(time)) return "Invalid Date";
      const format = describeFormat(DATE_OPTIONS, locales, options, method);
      return host("intlDates.text", format, String(time));
    },
  });
}

for (const { prototype } of [Number, BigInt]) {
  const { valueOf } = prototype;
  define(prototype, {
    toLocaleString(locales = undefined, options = undefined) {
      const format = describeFormat(NUMBER_OPTIONS, locales, options);
      return host("intlNumbers.text", format, numberText(valueOf.call(this)));
    },
  });
}

for (const prototype of [Array.prototype, Object.getPrototypeOf(Int8Array.prototype)]) {
  define(prototype, {
    toLocaleString(locales = undefined, options = undefined) {
      const textOf = (item) => item?.toLocaleString(locales, options);
      return Array.from(this, textOf).join(",");
    },
  });
}

// Turkish and Azerbaijani pair i with İ, and ı with I.
const DOTTED_CASES = {
  Upper: (text) => text.replaceAll("i", "İ"),
  Lower: (text) => text.replace(/İ|I\u0307/g, "i").replaceAll("I", "ı"),
};
// The text for which a language has further rules, which are not implemented.
const SPECIAL_CASES = {
  Upper: { el: /\p{Script=Greek}/u, hy: /և/, lt: /\u0307/ },
  Lower: { lt: /[ÌÍĨ]|[IJĮ]\p{M}/u, tr: /I\p{M}+\u0307/u, az: /I\p{M}+\u0307/u },
};

for (const which of ["Upper", "Lower"]) {
  const convert = String.prototype[`to${which}Case`];
  const method = `toLocale${which}Case`;
  define(String.prototype, {
    [method](locales) {
      "use strict"; // so that `concat` refuses a null receiver
      const text = String.prototype.concat.call(this);
      const language = tagsOf(locales)[0]?.split("-")[0];
      if (SPECIAL_CASES[which][language]?.test(text)) {
        throw new RangeError(
          `${method}("${language}") is not supported for this text in this sandbox. ` +
            `Use to${which}Case().`,
        );
      }
      const isDotted = language === "tr" || language === "az";
      return convert.call(isDotted ? DOTTED_CASES[which](text) : text);
    },
  });
}
