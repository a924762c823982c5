// A snapshot freezes the random generator's state and the start of the performance clock.

let state = null;

// sfc32, seeded by the host on first use in each call.
function nextWord() {
  state ??= Uint32Array.from(host("system.seed"));
  const word = (state[0] + state[1] + state[3]++) >>> 0;
  state[0] = state[1] ^ (state[1] >>> 9);
  state[1] = state[2] + (state[2] << 3);
  state[2] = ((state[2] << 21) | (state[2] >>> 11)) + word;
  return word;
}

define(Math, {
  random: () => ((nextWord() >>> 5) * 2 ** 26 + (nextWord() >>> 6)) / 2 ** 53,
});

const sinceSnapshot = performance.now.bind(performance);
const wallClock = Date.now;
let startedAt = 0;
beforeRun.push(() => {
  startedAt = sinceSnapshot();
});

const clock = {
  now: () => sinceSnapshot() - startedAt,
  get timeOrigin() {
    return wallClock() - clock.now();
  },
};
define(globalThis, { performance: clock });
