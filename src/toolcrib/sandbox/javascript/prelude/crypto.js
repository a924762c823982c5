// Random values, digests and HMAC. Results suit both synchronous tools and those for the web.

const HASHES = ["SHA-1", "SHA-256", "SHA-384", "SHA-512"];
const MOST_RANDOM_ELEMENTS = 65_536;
const secrets = new WeakMap();
const digests = new WeakSet();

function unsupported(what, instead) {
  throw new DOMException(`${what} is not supported; ${instead}.`, "NotSupportedError");
}

const nameOf = (algorithm) => String(algorithm?.name ?? algorithm).toUpperCase();

function hashName(algorithm) {
  const name = nameOf(algorithm);
  return HASHES.includes(name) ? name : unsupported(`The hash ${name}`, `use ${HASHES.join(", ")}`);
}

function requireHmac(algorithm) {
  if (nameOf(algorithm) !== "HMAC") unsupported(`The algorithm ${nameOf(algorithm)}`, "use HMAC");
}

function base64Of(data) {
  if (typeof data === "string") return new TextEncoder().encode(data).toBase64();
  if (ArrayBuffer.isView(data)) return bytesInView(data).toBase64();
  if (data instanceof ArrayBuffer || (Array.isArray(data) && data.every(isByte))) {
    return new Uint8Array(data).toBase64();
  }
  throw new TypeError("Expected a string, an ArrayBuffer, a typed array or an array of bytes.");
}

// An array of bytes that can also stand where the web has an ArrayBuffer.
function asDigest(bytes) {
  const array = Array.from(bytes);
  digests.add(array);
  return define(array, {
    byteLength: array.length,
    slice: (start, end) => asDigest(Array.prototype.slice.call(array, start, end)),
  });
}

function digestResult(base64) {
  const bytes = Uint8Array.fromBase64(base64);
  return alsoPromise(asDigest(bytes), () => asDigest(bytes));
}

// Given an array, `new Uint32Array(digest)` would make one element of each byte.
for (const name of Object.getOwnPropertyNames(globalThis)) {
  if (!/^(DataView|\w+(16|32|64)Array)$/.test(name)) continue;
  const view = new Proxy(globalThis[name], {
    construct(native, values, target) {
      if (digests.has(values[0])) values[0] = new Uint8Array(values[0]).buffer;
      return Reflect.construct(native, values, target === view ? native : target);
    },
  });
  define(view.prototype, { constructor: view });
  define(globalThis, { [name]: view });
}

function secretOf(algorithm, key) {
  requireHmac(algorithm);
  if (!secrets.has(key)) throw new TypeError("The key must come from crypto.subtle.importKey.");
  return secrets.get(key);
}

const subtle = {
  digest(algorithm, data) {
    return digestResult(host("crypto.digest", hashName(algorithm), base64Of(data)));
  },

  importKey(format, data, algorithm, extractable = false, usages = ["sign", "verify"]) {
    if (format !== "raw") unsupported(`The key format ${format}`, 'use "raw"');
    requireHmac(algorithm);
    const hash = hashName(algorithm.hash ?? "SHA-256");
    const secret = base64Of(data);
    const length = Uint8Array.fromBase64(secret).length * 8;
    if (length === 0) throw new DOMException("An HMAC key cannot be empty.", "DataError");
    if (typeof algorithm === "object" && (algorithm.length ?? length) !== length) {
      unsupported("A length other than the key's own", "leave it out");
    }
    const makeKey = () => {
      const key = {
        type: "secret",
        extractable: Boolean(extractable),
        algorithm: { name: "HMAC", hash: { name: hash }, length },
        usages: Array.from(usages ?? []),
      };
      secrets.set(key, [hash, secret]);
      return define(key, { [Symbol.toStringTag]: "CryptoKey" });
    };
    return alsoPromise(makeKey(), makeKey);
  },

  sign(algorithm, key, data) {
    return digestResult(host("crypto.sign", ...secretOf(algorithm, key), base64Of(data)));
  },

  verify(algorithm, key, signature, data) {
    const secret = secretOf(algorithm, key);
    const isValid = host("crypto.verify", ...secret, base64Of(data), base64Of(signature));
    // Every object is truthy, so a verdict must be a plain boolean.
    return primitiveAlsoPromise(isValid);
  },
};

const ABSENT = "decrypt deriveBits deriveKey encrypt exportKey generateKey unwrapKey wrapKey";
for (const name of ABSENT.split(" ")) {
  subtle[name] = () =>
    unsupported(`crypto.subtle.${name}`, "there are only digest and HMAC");
}

const crypto = {
  subtle,

  randomUUID: () => host("crypto.uuid"),

  getRandomValues(array) {
    if (!ArrayBuffer.isView(array) || !/int/i.test(array[Symbol.toStringTag])) {
      throw new DOMException("getRandomValues needs an integer typed array.", "TypeMismatchError");
    }
    if (array.length > MOST_RANDOM_ELEMENTS) {
      const message = `getRandomValues fills at most ${MOST_RANDOM_ELEMENTS} elements at a time.`;
      throw new DOMException(message, "QuotaExceededError");
    }
    const bytes = bytesInView(array);
    bytes.setFromBase64(host("crypto.random", bytes.length));
    return array;
  },
};

define(globalThis, { crypto });
