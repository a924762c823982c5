// safety.parser.html: Jsoup's interface to pages that the host holds. An element is a number there.

const handles = new WeakMap();
const known = new Map(); // one object per element, so that === works

function handleOf(element) {
  if (!handles.has(element)) throw new TypeError("Expected an element from safety.parser.html.");
  return handles.get(element);
}

function elementFor(handle) {
  if (!known.has(handle)) {
    const element = Object.create(Element.prototype);
    handles.set(element, handle);
    known.set(handle, element);
  }
  return known.get(handle);
}

function selectionOf(elements) {
  return Object.setPrototypeOf(elements, Elements.prototype);
}

function argumentFor(method, value) {
  if (handles.has(value)) return { element: handles.get(value) };
  if (["string", "number", "boolean"].includes(typeof value)) return value;
  throw new TypeError(`${method}() cannot take ${value === null ? "null" : typeof value}.`);
}

function methods(names, operation, target) {
  const entries = names.map((name) => [
    name,
    function (...values) {
      const sent = values.map((value) => argumentFor(name, value));
      const [kind, result] = host(operation, target(this), name, sent);
      if (kind === "self") return this;
      if (kind === "element") return elementFor(result);
      return kind === "elements" ? selectionOf(result.map(elementFor)) : result;
    },
  ]);
  return Object.fromEntries(entries);
}

// Ends a prototype chain, so that `element.textContent` is an error rather than undefined.
function refusingOthers(prototype, kind) {
  return new Proxy(Object.create(prototype), {
    get(target, key, receiver) {
      const probed = typeof key === "symbol" || key === "then" || !/^[a-z]/i.test(key);
      if (probed || key in target) return Reflect.get(target, key, receiver);
      const names = Object.getOwnPropertyNames(kind.prototype).slice(1).sort().join(", ");
      throw new TypeError(`${kind.name}.${key} is not supported. Use these methods: ${names}.`);
    },
  });
}

class Element {
  toString() {
    return this.outerHtml();
  }

  toJSON() {
    return this.outerHtml();
  }

  equals(other) {
    return this === other;
  }
}

class Elements {
  size() {
    return this.length;
  }

  isEmpty() {
    return this.length === 0;
  }

  get(index) {
    if (Number.isInteger(index) && index >= 0 && index < this.length) return this[index];
    throw new RangeError(`There is no element ${index} in a selection of ${this.length}.`);
  }

  first() {
    return this[0] ?? null;
  }

  last() {
    return this.at(-1) ?? null;
  }

  eq(index) {
    return selectionOf(index < this.length ? [this.get(index)] : []);
  }

  contains(element) {
    return this.includes(element);
  }

  toArray() {
    return [...this];
  }

  toString() {
    return this.outerHtml();
  }

  toJSON() {
    return Array.from(this, String);
  }
}

const SHARED = `addClass after append attr before empty hasAttr hasClass hasText html is outerHtml
  parents prepend remove removeAttr removeClass select selectFirst tagName text toggleClass unwrap
  val wrap`;
const ELEMENT_ONLY = `absUrl appendChild appendElement appendText attributes baseUri body child
  children childrenSize className classNames clone closest createElement data dataset
  elementSiblingIndex expectFirst firstElementChild getAllElements getElementById
  getElementsByAttribute getElementsByAttributeValue getElementsByClass getElementsByTag hasParent
  head id isBlock lastElementChild nextElementSibling nextElementSiblings nodeName normalName
  ownText ownerDocument parent prependChild prependElement prependText previousElementSibling
  previousElementSiblings replaceWith setBaseUri siblingElements title wholeOwnText wholeText`;
const SELECTION_ONLY = "eachAttr eachText next nextAll not prev prevAll";

const words = (...lists) => lists.join(" ").split(/\s+/);
const handlesOf = (selection) => Array.from(selection, handleOf);
define(Element.prototype, methods(words(SHARED, ELEMENT_ONLY), "html.element", handleOf));
define(Elements.prototype, methods(words(SHARED, SELECTION_ONLY), "html.selection", handlesOf));
define(Element.prototype, { [Symbol.toStringTag]: "Element" });
Object.setPrototypeOf(Element.prototype, refusingOthers(Object.prototype, Element));
Object.setPrototypeOf(Elements.prototype, refusingOthers(Array.prototype, Elements));

function html(text, baseUri = "") {
  if (typeof text !== "string" || typeof baseUri !== "string") {
    throw new TypeError("safety.parser.html needs a string, and optionally a base URL.");
  }
  return elementFor(host("html.parse", text, baseUri));
}

safety.parser = Object.assign(safety.parser ?? {}, { html });
