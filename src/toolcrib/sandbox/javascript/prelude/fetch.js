// `fetch` has finished by the time it returns. Its results also act as promises, so that code
// written for the web works as well as code written for synchronous helpers.

let source = "";
const unseenFailures = new Set();

// Code that chains promises expects a failure to arrive as a rejection; other code, as a throw.
const chainsPromises = () => /\.\s*(?:then|catch|finally)\s*\(|\bPromise\s*\./.test(source);

function failed(error) {
  if (!chainsPromises()) throw error;
  const marker = { error };
  unseenFailures.add(marker);
  return new Proxy(marker, {
    get(_target, key) {
      unseenFailures.delete(marker);
      if (!PROMISE_METHODS.includes(key)) throw error;
      return (...handlers) => Promise.reject(error)[key](...handlers);
    },
  });
}

function settled(value) {
  if (value === null || !chainsPromises()) return value;
  if (typeof value !== "object") return primitiveAlsoPromise(value);
  if (PROMISE_METHODS.some((name) => Object.hasOwn(value, name))) return value;
  return alsoPromise(value, () => {
    for (const name of PROMISE_METHODS) delete value[name];
    return value;
  });
}

function attempt(work) {
  let value;
  try {
    value = work();
  } catch (error) {
    return failed(error);
  }
  return settled(value);
}

function headerPairs(headers) {
  const given = headers ?? {};
  const pairs = typeof given[Symbol.iterator] === "function" ? [...given] : Object.entries(given);
  return pairs.filter(([, value]) => value != null).map(([name, value]) => [`${name}`, `${value}`]);
}

function bodyOf(body, headers) {
  if (body == null) return {};
  if (typeof body === "string") return { text: body };
  if (body instanceof URLSearchParams) {
    if (!headers.some(([name]) => name.toLowerCase() === "content-type")) {
      headers.push(["content-type", "application/x-www-form-urlencoded;charset=UTF-8"]);
    }
    return { text: `${body}` };
  }
  if (ArrayBuffer.isView(body)) return { bytes: bytesInView(body).toBase64() };
  if (body instanceof ArrayBuffer || (Array.isArray(body) && body.every(Number.isInteger))) {
    return { bytes: new Uint8Array(body).toBase64() };
  }
  throw new TypeError("A request's body must be a string or bytes; use JSON.stringify(value).");
}

function responseOf(reply) {
  const { status, statusText, url, truncated, nextStartIndex } = reply;
  const fields = new Map(reply.headers);
  const bytes = () =>
    reply.bytes ? Uint8Array.fromBase64(reply.bytes) : new TextEncoder().encode(reply.text);
  const text = () => reply.text?.replace(/^\ufeff/, "") ?? new TextDecoder().decode(bytes());
  const json = () => {
    try {
      return parseJson(text(), reply.hasLongNumbers ? keepIntegersExact : undefined);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      const why = truncated ? "maxLength cut it short" : error.message;
      throw new SyntaxError(`The reply is not valid JSON: ${why}`);
    }
  };
  const headers = {
    get: (name) => fields.get(`${name}`.toLowerCase()) ?? null,
    has: (name) => fields.has(`${name}`.toLowerCase()),
    forEach: (visit) => fields.forEach((value, name) => visit(value, name, headers)),
    keys: () => fields.keys(),
    values: () => fields.values(),
    entries: () => fields.entries(),
    [Symbol.iterator]: () => fields.entries(),
  };
  const ok = status >= 200 && status < 300;
  const contentType = headers.get("content-type");
  return define(
    { status, ok, statusText, url, contentType, truncated, nextStartIndex },
    {
      headers,
      text: () => attempt(text),
      json: () => attempt(json),
      bytes: () => attempt(bytes),
      arrayBuffer: () => attempt(bytes),
    },
  );
}

function fetch(url, init) {
  return attempt(() => {
    const { method = "GET", body, startIndex, maxLength, redirect } = init ?? {};
    const headers = headerPairs(init?.headers);
    const content = bodyOf(body, headers);
    const options = { method: method ?? "GET", headers, startIndex, maxLength, redirect };
    return responseOf(host("fetch.send", url, { ...options, ...content }));
  });
}

beforeRun.push((job) => {
  if (!job.features.includes("fetch")) return;
  source = job.source;
  define(globalThis, { fetch });
});

// A request that failed must not pass for one that was sent.
afterRun.push(() => {
  for (const { error } of unseenFailures) throw error;
});
