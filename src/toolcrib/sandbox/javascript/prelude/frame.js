// The prelude runs inside this frame. Its value is empty, or says what went wrong.
(() => {
  try {
    /* PRELUDE */
    return "";
  } catch (error) {
    return `${error}\n${error?.stack}`;
  }
})();
