// Building elements and writing numbers. Strings only ever become text nodes, never markup.

const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Leaves an element alone if nothing is new, so that a selection in it outlasts a refresh. */
function show(id, ...children) {
  const old = byId(id);
  const next = filled(old.cloneNode(), {}, children);
  if (!next.isEqualNode(old)) old.replaceChildren(...next.childNodes);
}

const empty = (text) => html("p", { class: "empty" }, text);

/** The daemon gives null for a figure that is not defined yet. */
function numberFormat(options) {
  const { format } = new Intl.NumberFormat("en", options);
  return (x) => (Number.isFinite(x) ? format(x).replace("-", "−") : "–");
}

const decimals = (count, more) =>
  numberFormat({ minimumFractionDigits: count, maximumFractionDigits: count, ...more });

const whole = decimals(0);
const ratio = decimals(2);
const precise = decimals(3);
const signed = decimals(2, { signDisplay: "exceptZero" });
const compact = numberFormat({ notation: "compact", maximumSignificantDigits: 3 });
const exact = numberFormat({ maximumFractionDigits: 3 });
const percent = numberFormat({
  style: "percent",
  minimumSignificantDigits: 3,
  maximumSignificantDigits: 3,
});
const roughPercent = numberFormat({ style: "percent", maximumSignificantDigits: 2 });

function duration(seconds) {
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

const timeOfDay = (unixSeconds, timeStyle = "medium") =>
  new Date(1000 * unixSeconds).toLocaleTimeString("en-GB", { timeStyle });

const dateAndTime = (unixSeconds) =>
  new Date(1000 * unixSeconds).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });
