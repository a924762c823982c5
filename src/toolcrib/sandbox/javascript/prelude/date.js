// The engine's date parser makes dates out of "2024-00-10" and "March 32, 2024". This one reads
// text by V8's rules, which are what authors test against. The local time zone is UTC.

const NativeDate = Date;
const { parse: nativeParse, UTC } = Date;

const DAY = String.raw`(\d{4}|[+-]\d{6})(?:-(0[1-9]|1[0-2])(?:-(0[1-9]|[12]\d|3[01]))?)?`;
const TIME = String.raw`(\d\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?`;
const ZONE = String.raw`Z|([+-])([01]\d|2[0-3]):?([0-5]\d)`;
const ISO = new RegExp(`^${DAY}(?:T${TIME}(?:${ZONE})?)?$`, "i");
const ISO_DAY_PARTS = [/^\d{4}$/, /^(0[1-9]|1[0-2])$/, /^(0[1-9]|[12]\d|3[01])$/];
const TOKENS = /\d+|\s+|[^\0-@\s]+|[^]/g;
const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
const ZONE_HOURS = new Map([
  ...Object.entries({ z: 0, ut: 0, utc: 0, gmt: 0 }),
  ...Object.entries({ edt: -4, est: -5, cdt: -5, cst: -6, mdt: -6, mst: -7, pdt: -7, pst: -8 }),
]);
const FOUR_CENTURIES = 146_097 * 86_400_000;

const isNumber = (token) => token >= "0" && token < ":";
const isSign = (token) => token === "+" || token === "-";
const isDay = (number) => number >= 1 && number <= 31;
const milliseconds = (digits) => Number(digits.padEnd(3, "0").slice(0, 3));

function instant([year, month, day], [hour = 0, minute = 0, second = 0, milli = 0], offset) {
  const endOfDay = hour === 24 && minute + second + milli === 0;
  if (month < 1 || month > 12 || !isDay(day)) return NaN;
  if ((hour > 23 && !endOfDay) || minute > 59 || second > 59) return NaN;
  // Date.UTC reads the years 0 to 99 as 1900 to 1999, and the calendar repeats every 400 years.
  const shift = year >= 0 && year < 100 ? 1 : 0;
  const time = UTC(year + 400 * shift, month - 1, day, hour, minute - offset, second, milli);
  return time - FOUR_CENTURIES * shift;
}

function parseIso(match) {
  const [, year, month = 1, day = 1, hour = 0, minute = 0, second = 0, fraction = ""] = match;
  const offset = match[8] ? Number(`${match[8]}1`) * (match[9] * 60 + Number(match[10])) : 0;
  if (year === "-000000") return NaN;
  return instant([+year, +month, +day], [+hour, +minute, +second, milliseconds(fraction)], offset);
}

function withoutComments(text) {
  if (!text.includes("(")) return text;
  let depth = 0;
  let kept = "";
  for (const character of text) {
    if (character === "(") depth++;
    if (depth === 0) kept += character;
    else if (character === ")" && --depth === 0) kept += ",";
  }
  return depth > 0 ? `${kept},` : kept;
}

// Reads the forms that no standard fixes: RFC 2822, "March 7, 2024 3:30 PM", "3/7/2024" and so on.
class LooseDate {
  #tokens;
  #at = 0;
  #date = [];
  #time = [];
  #month = null;
  #afternoon = null;
  #zone = null;
  #sawNumber = false;

  constructor(text) {
    this.#tokens = withoutComments(text).toLowerCase().match(TOKENS) ?? [];
  }

  read() {
    this.#takeIsoDay();
    while (this.#at < this.#tokens.length) {
      if (!this.#take(this.#tokens[this.#at++])) return NaN;
    }
    if (this.#date.length === 0) return NaN;
    if (this.#afternoon !== null) {
      if (this.#time[0] > 12) return NaN;
      this.#time[0] = (this.#time[0] % 12) + (this.#afternoon ? 12 : 0);
    }
    const { sign = 1, hours = 0, minutes = 0 } = this.#zone ?? {};
    return instant(this.#calendarDay(), this.#time, sign * (hours * 60 + minutes));
  }

  // A leading yyyy, yyyy-mm or yyyy-mm-dd is a date whatever follows it.
  #takeIsoDay() {
    for (const part of ISO_DAY_PARTS) {
      if (!part.test(this.#next)) return;
      this.#date.push(Number(this.#tokens[this.#at++]));
      this.#sawNumber = true;
      if (this.#date.length === 3 || !this.#skip("-")) return;
    }
  }

  #calendarDay() {
    const [first, second = 1, third = 1] = this.#date;
    let parts = isDay(first) ? [third, first, second] : [first, second, third];
    if (this.#month !== null) {
      parts = isDay(first) ? [second, this.#month, first] : [first, this.#month, second];
    }
    if (parts[0] < 100) parts[0] += parts[0] < 50 ? 2000 : 1900;
    return parts;
  }

  get #next() {
    return this.#tokens[this.#at] ?? "";
  }

  #skip(symbol) {
    return this.#next === symbol && ++this.#at > 0;
  }

  #take(token) {
    if (isNumber(token)) return this.#takeNumber(Number(token));
    if (token >= "A" && token.trim() !== "") return this.#takeWord(token);
    const zoneIsUtc = this.#zone?.hours === 0 && this.#zone.minutes === 0;
    if (isSign(token) && (zoneIsUtc || this.#time.length > 0)) return this.#takeOffset(token);
    return !(this.#sawNumber && (isSign(token) || token === ")"));
  }

  #takeNumber(number) {
    this.#sawNumber = true;
    const time = this.#time;
    if (this.#skip(":")) {
      if (this.#skip(":")) return time.push(number, 0) === 2;
      this.#skip(".");
      return time.push(number) <= 4;
    }
    const fitsTime = time.length > 0 && time.length < 4 && number < (time.length < 3 ? 60 : 1000);
    if (this.#skip(".") && fitsTime) {
      if (!isNumber(this.#next)) return false;
      time.push(number, milliseconds(this.#tokens[this.#at++]));
      time.length = 4;
    } else if (this.#zone?.minutes === null && number < 60) {
      this.#zone.minutes = number;
    } else if (fitsTime) {
      time.push(number);
      time.length = 4;
      return /^(\s*|z|[+-])$/.test(this.#next);
    } else {
      this.#skip("-");
      return this.#date.push(number) <= 3;
    }
    return true;
  }

  #takeWord(word) {
    const month = MONTHS.indexOf(word.slice(0, 3)) + 1;
    if ((word === "am" || word === "pm") && this.#time.length > 0) {
      this.#afternoon = word === "pm";
    } else if (month > 0) {
      this.#month = month;
      this.#skip("-");
    } else if (ZONE_HOURS.has(word) && this.#sawNumber) {
      this.#zone = { hours: ZONE_HOURS.get(word), minutes: 0 };
    } else {
      // Unknown words, such as the day of the week, may only come before the date.
      return !this.#sawNumber && !isNumber(this.#next);
    }
    return true;
  }

  #takeOffset(symbol) {
    this.#sawNumber = true;
    const digits = isNumber(this.#next) ? this.#tokens[this.#at++] : "";
    const sign = symbol === "+" ? 1 : -1;
    const number = Number(digits);
    if (this.#next === ":") this.#zone = { sign, hours: number, minutes: null };
    else if (digits === "" || digits.length > 4) return false;
    else if (digits.length <= 2) this.#zone = { sign, hours: number, minutes: 0 };
    else this.#zone = { sign, hours: Math.floor(number / 100), minutes: number % 100 };
    return true;
  }
}

function parse(value) {
  const text = `${value}`;
  // What toISOString writes is the common case, and a round trip proves the engine's reading.
  if (text.length === 24 && text[23] === "Z") {
    const time = nativeParse(text);
    if (new NativeDate(time).toJSON() === text) return time;
  }
  const match = ISO.exec(text);
  return match ? parseIso(match) : new LooseDate(text).read();
}

function primitiveOf(value) {
  if (Object(value) !== value || value instanceof NativeDate) return value;
  if (value[Symbol.toPrimitive]) return value[Symbol.toPrimitive]("default");
  return NativeDate.prototype[Symbol.toPrimitive].call(value, "number");
}

// A function rather than a Proxy, which would slow Date.now() as well.
const Mended = function Date(...values) {
  if (new.target === undefined) return NativeDate();
  if (values.length === 1 && typeof values[0] !== "number") {
    const value = primitiveOf(values[0]);
    values[0] = typeof value === "string" ? parse(value) : value;
  }
  return Reflect.construct(NativeDate, values, new.target);
};

Object.defineProperties(Mended, Object.getOwnPropertyDescriptors(NativeDate));
define(Mended, { parse });
define(NativeDate.prototype, { constructor: Mended });
define(globalThis, { Date: Mended });
