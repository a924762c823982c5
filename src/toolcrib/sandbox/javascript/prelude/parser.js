// safety.parser's data formats; html.js adds the fourth parser.

function textFor(parser, text) {
  if (typeof text === "string") return text;
  throw new TypeError(`safety.parser.${parser} needs a string.`);
}

function csv(text, options) {
  if (typeof (options ?? {}) !== "object") {
    throw new TypeError("safety.parser.csv takes its options as {header, delimiter}.");
  }
  const { header, delimiter, ...others } = options ?? {};
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) {
    throw new TypeError(`safety.parser.csv has no option ${unknown}, only header and delimiter.`);
  }
  return host("csv.parse", textFor("csv", text), header ?? false, delimiter ?? ",");
}

function xml(text) {
  return host("xml.parse", textFor("xml", text));
}

// JSON has no NaN or Infinity, so the host sends them as strings that start with `marker`.
function restoreNumbers(value, marker) {
  if (typeof value === "string" && value.startsWith(marker)) {
    return Number(value.slice(marker.length));
  }
  if (typeof value === "object" && value !== null) {
    for (const key of Object.keys(value)) value[key] = restoreNumbers(value[key], marker);
  }
  return value;
}

function yaml(text) {
  const [value, marker] = host("yaml.parse", textFor("yaml", text));
  return marker === null ? value : restoreNumbers(value, marker);
}

safety.parser = Object.assign(safety.parser ?? {}, { csv, xml, yaml });
