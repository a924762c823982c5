// structuredClone.

const ERRORS = { Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError };
const kindOf = (value) => Object.prototype.toString.call(value).slice(8, -1);

function refuse(what) {
  throw new DOMException(`${what} cannot be cloned; pass plain data.`, "DataCloneError");
}

function copyError(error) {
  const copy = new (Object.hasOwn(ERRORS, error.name) ? ERRORS[error.name] : Error)(error.message);
  return define(copy, { stack: error.stack });
}

function copyView(view, clone) {
  const kind = view instanceof DataView ? "DataView" : view[Symbol.toStringTag];
  return new globalThis[kind](clone(view.buffer), view.byteOffset, view.length ?? view.byteLength);
}

function copyBuffer(buffer) {
  if (buffer.detached) refuse("A detached ArrayBuffer");
  const options = buffer.resizable ? { maxByteLength: buffer.maxByteLength } : undefined;
  const copy = new ArrayBuffer(buffer.byteLength, options);
  new Uint8Array(copy).set(new Uint8Array(buffer));
  return copy;
}

// The copy of `value`, without the members that may lead back to it.
function shellOf(value, kind, clone) {
  if (kind === "Object") return {};
  if (kind === "Array") return new Array(value.length);
  if (kind === "Map") return new Map();
  if (kind === "Set") return new Set();
  if (kind === "Date") return new Date(value.getTime());
  if (kind === "RegExp") return new RegExp(value.source, value.flags);
  if (kind === "Error") return copyError(value);
  if (kind === "DOMException") return new DOMException(value.message, value.name);
  if (kind === "ArrayBuffer") return copyBuffer(value);
  if (ArrayBuffer.isView(value)) return copyView(value, clone);
  if (["Boolean", "Number", "String", "BigInt"].includes(kind)) return Object(value.valueOf());
  return refuse(`A value of type ${kind}`);
}

function fill(copy, value, kind, clone) {
  if (kind === "Map") {
    for (const [key, member] of [...value]) copy.set(clone(key), clone(member));
  } else if (kind === "Set") {
    for (const member of [...value]) copy.add(clone(member));
  } else if (kind === "Error") {
    if (Object.hasOwn(value, "cause")) define(copy, { cause: clone(value.cause) });
  } else if (kind === "Object" || kind === "Array") {
    for (const key of Object.keys(value)) {
      const member = clone(value[key]);
      // Assigning to __proto__ would replace the prototype.
      if (key !== "__proto__") copy[key] = member;
      else Object.defineProperties(copy, Object.getOwnPropertyDescriptors({ [key]: member }));
    }
  }
}

function structuredClone(root, options) {
  if (arguments.length === 0) throw new TypeError("structuredClone needs a value.");
  const transfers = [...(options?.transfer ?? [])];
  const movable = (item) => item instanceof ArrayBuffer && !item.detached;
  if (!transfers.every(movable) || new Set(transfers).size < transfers.length) {
    throw new DOMException("Only ArrayBuffers can be transferred, once each.", "DataCloneError");
  }

  const copies = new Map();
  const unfilled = []; // a queue rather than recursion, because the stack is shallow
  function clone(value) {
    const type = typeof value;
    if (type === "function" || type === "symbol") refuse(`A ${type}`);
    if (type !== "object" || value === null) return value;
    let copy = copies.get(value);
    if (copy === undefined) {
      const kind = kindOf(value);
      copy = shellOf(value, kind, clone);
      copies.set(value, copy);
      unfilled.push([copy, value, kind]);
    }
    return copy;
  }

  const result = clone(root);
  for (const [copy, value, kind] of unfilled) fill(copy, value, kind, clone);
  for (const buffer of transfers) buffer.transfer(0);
  return result;
}

define(globalThis, { structuredClone });
