// Leaving one of the engine's iterator helpers early calls `return` on its source even when there
// is none, so `array.values().map(f).take(2)` throws. This gives every source a `return`.

function closable(iterator) {
  if (Object(iterator) !== iterator || iterator.return != null) return iterator;
  return { next: iterator.next.bind(iterator), return: () => ({ value: undefined, done: true }) };
}

function flattening(mapper) {
  if (typeof mapper !== "function") return mapper;
  return (value, index) => {
    const inner = mapper(value, index);
    return Object(inner) === inner ? closable(inner[Symbol.iterator]?.() ?? inner) : inner;
  };
}

for (const name of ["drop", "filter", "flatMap", "map", "take"]) {
  const native = Iterator.prototype[name];
  define(Iterator.prototype, {
    [name](argument) {
      return native.call(closable(this), name === "flatMap" ? flattening(argument) : argument);
    },
  });
}
