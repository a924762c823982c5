// The engine reports a huge repeat in the same words as a negative one. The host must tell them
// apart, because only the first is a matter of memory.

const { repeat } = String.prototype;

define(String.prototype, {
  repeat(count) {
    if (count >= 2 ** 31 && count !== Infinity) throw new RangeError("invalid string length");
    return repeat.call(this, count);
  },
});
