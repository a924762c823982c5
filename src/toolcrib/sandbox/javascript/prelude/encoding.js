// TextEncoder and TextDecoder. Bytes cross to the host as base64, which the engine does natively.

// Up to this length, a chain of native conversions is faster than a call to the host.
const SHORT = 512;
const NO_BYTES = new Uint8Array(0);
const { atob, btoa, escape, unescape, encodeURIComponent, decodeURIComponent } = globalThis;

function utf8(input) {
  const text = `${input}`.toWellFormed();
  if (text.length > SHORT) return Uint8Array.fromBase64(host("text.encode", text));
  return Uint8Array.fromBase64(btoa(unescape(encodeURIComponent(text))));
}

class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(input = "") {
    return utf8(input);
  }

  encodeInto(input, target) {
    if (!(target instanceof Uint8Array)) throw new TypeError("encodeInto needs a Uint8Array.");
    // Each code unit takes at least a byte; one more keeps the last surrogate pair whole.
    const bytes = utf8(`${input}`.slice(0, target.length + 1));
    let written = Math.min(bytes.length, target.length);
    while ((bytes[written] & 0xc0) === 0x80) written--;
    const fitting = bytes.subarray(0, written);
    target.set(fitting);
    return { read: new TextDecoder("utf-8", { ignoreBOM: true }).decode(fitting).length, written };
  }
}

function bytesOf(input) {
  if (ArrayBuffer.isView(input)) return bytesInView(input);
  if (input instanceof ArrayBuffer || input instanceof SharedArrayBuffer) {
    return new Uint8Array(input);
  }
  if (Array.isArray(input) && input.every(isByte)) return new Uint8Array(input);
  throw new TypeError("decode needs an ArrayBuffer, a typed array or an array of bytes.");
}

function concatenate(first, second) {
  if (first.length === 0) return second;
  const both = new Uint8Array(first.length + second.length);
  both.set(first);
  both.set(second, first.length);
  return both;
}

class TextDecoder {
  #encoding;
  #fatal;
  #ignoreBOM;
  #unfinished = NO_BYTES;
  #atStart = true;

  constructor(label = "utf-8", options) {
    this.#encoding = /^utf-?8$/i.test(label) ? "utf-8" : host("text.encoding", `${label}`);
    this.#fatal = Boolean(options?.fatal);
    this.#ignoreBOM = Boolean(options?.ignoreBOM);
  }

  get encoding() {
    return this.#encoding;
  }

  get fatal() {
    return this.#fatal;
  }

  get ignoreBOM() {
    return this.#ignoreBOM;
  }

  decode(input = NO_BYTES, options) {
    const bytes = concatenate(this.#unfinished, bytesOf(input));
    const stream = Boolean(options?.stream);
    const atStart = this.#atStart;
    this.#unfinished = NO_BYTES;
    this.#atStart = true;
    const text = this.#convert(bytes, stream);
    if (stream) this.#atStart = atStart && text === "";
    return atStart && !this.#ignoreBOM && text[0] === "\ufeff" ? text.slice(1) : text;
  }

  #convert(bytes, stream) {
    const base64 = bytes.toBase64();
    if (this.#encoding === "utf-8" && bytes.length <= SHORT) {
      try {
        return decodeURIComponent(escape(atob(base64)));
      } catch {
        // Malformed or cut short: the host knows what to replace and what to keep for later.
      }
    }
    if (!stream) return host("text.decode", base64, this.#encoding, this.#fatal);
    const [text, left] = host("text.decodePart", base64, this.#encoding, this.#fatal);
    this.#unfinished = bytes.slice(bytes.length - left);
    return text;
  }
}

define(TextEncoder.prototype, { [Symbol.toStringTag]: "TextEncoder" });
define(TextDecoder.prototype, { [Symbol.toStringTag]: "TextDecoder" });
define(globalThis, { TextEncoder, TextDecoder });
