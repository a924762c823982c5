// URL and URLSearchParams share a file because each writes into the other. The host parses URLs.

const text = (value) => `${value}`.toWellFormed();

function need(count, given, name) {
  if (given.length < count) throw new TypeError(`${name} needs ${count} argument(s).`);
}

function decodeForm(encoded) {
  const spaced = encoded.replaceAll("+", " ");
  try {
    return decodeURIComponent(spaced);
  } catch {
    return host("url.unquote", spaced); // forms forgive a stray % and bytes that are not UTF-8
  }
}

function encodeForm(plain) {
  return encodeURIComponent(plain)
    .replace(/[!'()~]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`)
    .replaceAll("%20", "+");
}

function parseQuery(query) {
  const fields = (query[0] === "?" ? query.slice(1) : query).split("&").filter(Boolean);
  return fields.map((field) => {
    const split = field.indexOf("=");
    if (split < 0) return [decodeForm(field), ""];
    return [decodeForm(field.slice(0, split)), decodeForm(field.slice(split + 1))];
  });
}

function pairsFrom(init) {
  if (Object(init) !== init) return parseQuery(text(init));
  if (init[Symbol.iterator] == null) {
    return [...new Map(Object.entries(init).map((entry) => entry.map(text)))];
  }
  return Array.from(init, (entry) => {
    const pair = Object(entry) === entry && entry[Symbol.iterator] ? [...entry] : [];
    if (pair.length !== 2) throw new TypeError("URLSearchParams takes [name, value] pairs.");
    return pair.map(text);
  });
}

function matcher(name, value) {
  const wantedName = text(name);
  const wantedValue = value === undefined ? null : text(value);
  return (pair) => pair[0] === wantedName && (wantedValue === null || pair[1] === wantedValue);
}

// Gives `params` the pairs in `query`, and a function to call when they change.
let follow;

class URLSearchParams {
  #pairs;
  #onChange = null;

  static {
    follow = (params, query, onChange) => {
      params.#pairs = parseQuery(query);
      params.#onChange = onChange;
      return params;
    };
  }

  constructor(init) {
    this.#pairs = pairsFrom(init ?? "");
  }

  get size() {
    return this.#pairs.length;
  }

  get(name) {
    need(1, arguments, "get");
    return this.#pairs.find(matcher(name))?.[1] ?? null;
  }

  getAll(name) {
    need(1, arguments, "getAll");
    return this.#pairs.filter(matcher(name)).map((pair) => pair[1]);
  }

  has(name, value) {
    need(1, arguments, "has");
    return this.#pairs.some(matcher(name, value));
  }

  append(name, value) {
    need(2, arguments, "append");
    this.#pairs.push([text(name), text(value)]);
    this.#onChange?.();
  }

  set(name, value) {
    need(2, arguments, "set");
    const pair = [text(name), text(value)];
    const matches = matcher(pair[0]);
    const first = this.#pairs.findIndex(matches);
    if (first < 0) this.#pairs.push(pair);
    else this.#pairs = this.#pairs.filter((old) => !matches(old)).toSpliced(first, 0, pair);
    this.#onChange?.();
  }

  delete(name, value) {
    need(1, arguments, "delete");
    const matches = matcher(name, value);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#onChange?.();
  }

  sort() {
    this.#pairs.sort(([a], [b]) => (a < b ? -1 : Number(a > b)));
    this.#onChange?.();
  }

  *entries() {
    // By index, because the list may be replaced while it is being read.
    for (let index = 0; index < this.#pairs.length; index++) yield [...this.#pairs[index]];
  }

  *keys() {
    for (const [name] of this.entries()) yield name;
  }

  *values() {
    for (const [, value] of this.entries()) yield value;
  }

  forEach(visit, receiver) {
    if (typeof visit !== "function") throw new TypeError("forEach needs a function.");
    for (const [name, value] of this.entries()) visit.call(receiver, value, name, this);
  }

  toString() {
    return this.#pairs.map((pair) => pair.map(encodeForm).join("=")).join("&");
  }
}

const SETTABLE = "protocol username password host hostname port pathname search hash".split(" ");

function parseUrl(input, base) {
  return host("url.parse", text(input), base === undefined ? null : text(base));
}

class URL {
  #parts;
  #params = null;
  // Edits to searchParams reach the host once, when the URL is next read.
  #paramsChanged = false;

  constructor(input, base) {
    need(1, arguments, "URL");
    this.#load(input, base);
  }

  static canParse(input, base) {
    need(1, arguments, "URL.canParse");
    return parseUrl(input, base) !== null;
  }

  static parse(input, base) {
    need(1, arguments, "URL.parse");
    return parseUrl(input, base) === null ? null : new URL(input, base);
  }

  static {
    for (const name of SETTABLE) {
      define(this.prototype, {
        get [name]() {
          return this.#current()[name];
        },
        set [name](value) {
          this.#parts = host("url.change", this.#current().href, name, text(value));
          if (name === "search") this.#refreshParams();
        },
      });
    }
  }

  get href() {
    return this.#current().href;
  }

  set href(value) {
    this.#load(value);
  }

  get origin() {
    return this.#parts.origin;
  }

  get searchParams() {
    if (this.#params === null) {
      this.#params = new URLSearchParams();
      this.#refreshParams();
    }
    return this.#params;
  }

  toString() {
    return this.#current().href;
  }

  toJSON() {
    return this.#current().href;
  }

  #load(input, base) {
    const parts = parseUrl(input, base);
    if (parts === null) {
      // The input is left out because URLs often carry keys.
      const error = new TypeError("Invalid URL: give an absolute URL, or a valid base as well.");
      throw Object.assign(error, { code: "ERR_INVALID_URL" });
    }
    this.#parts = parts;
    this.#refreshParams();
  }

  #refreshParams() {
    this.#paramsChanged = false;
    if (this.#params) follow(this.#params, this.#parts.search, () => (this.#paramsChanged = true));
  }

  #current() {
    if (this.#paramsChanged) {
      this.#parts = host("url.change", this.#parts.href, "search", this.#params.toString());
      this.#paramsChanged = false;
    }
    return this.#parts;
  }
}

define(URLSearchParams.prototype, {
  [Symbol.iterator]: URLSearchParams.prototype.entries,
  [Symbol.toStringTag]: "URLSearchParams",
});
define(URL.prototype, { [Symbol.toStringTag]: "URL" });
define(globalThis, { URL, URLSearchParams });
