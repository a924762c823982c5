// `safety.fs` holds only the groups that the tool declares. The host checks that again.

const GROUPS = {
  read: "readText list exists stat grep lineCount slice cut sort find searchInFiles",
  write: "writeText appendText editText copy move delete deleteDir",
};

const functionsOf = (names) =>
  Object.fromEntries(
    names.split(" ").map((name) => [name, (...values) => host(`fs.${name}`, ...values)]),
  );

const always = functionsOf("workspace readRoots");
const groups = { read: functionsOf(GROUPS.read), write: functionsOf(GROUPS.write) };

beforeRun.push(({ features }) => {
  for (const feature of features) {
    if (feature in groups) safety.fs = { ...always, ...safety.fs, ...groups[feature] };
  }
});
