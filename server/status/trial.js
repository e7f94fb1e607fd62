// Reads what has been typed or pasted into the form.

/** The words of a shell command, without their quotes. */
function shellWords(command) {
  const words = command.replaceAll("\\\n", " ").match(/(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\])+/gs);
  const unquote = (_, single, double, escaped) =>
    single ?? double?.replace(/\\(["\\$])/g, "$1") ?? escaped;
  return words.map((word) => word.replace(/'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)/gs, unquote));
}

/** What a curl command asks: its data, or else its URL. */
function requestOfCurl(command) {
  const words = shellWords(command);
  const data = words.filter((_, i) => /^(-[a-zA-Z]*d|--data.*|--json)$/.test(words[i - 1]));
  const request = data.join("&") || words.find((word) => word.includes("?"));
  if (!request) throw new Error("that curl command has neither a query string nor data");
  return request;
}

function splitPair(entry) {
  const at = entry.indexOf("=");
  if (at < 0) throw new Error(`"${entry}" has no = between its field and its value`);
  return [entry.slice(0, at).trim(), entry.slice(at + 1).trim()];
}

const typedPairs = (text) => text.split("\n").filter((entry) => entry.trim()).map(splitPair);

/** An & that no field follows is part of a value, as in AT&T, and so is a % that starts no escape. */
function queryPairs(query) {
  const decode = (part) => new URLSearchParams(`x=${part.replaceAll("&", "%26")}`).get("x");
  const entries = query.replace(/^&+|&+$/gm, "").split(/\n|&+(?=[^&=\n]+=)/);
  return typedPairs(entries.join("\n")).map((pair) => pair.map(decode));
}

function hasFeatures(json) {
  try {
    return typeof JSON.parse(json).features === "object";
  } catch {
    return true; // The daemon will say what is wrong with it.
  }
}

/**
 * The ways in which the text may be meant, the likeliest first. Each has a `body` for `v1/explain`,
 * and says what was `understood`.
 */
function readingsOf(typed) {
  const text = /^(\$ )?curl\s/.test(typed) ? requestOfCurl(typed) : typed;
  if (text.startsWith("{")) {
    // It is passed on as it was typed, because parsing it here would round 64-bit ids.
    return [{ body: hasFeatures(text) ? text : `{"features":${text}}`, understood: "JSON" }];
  }
  const reading = (pairs) => {
    const features = Object.create(null);
    for (const [field, value] of pairs) (features[field] ??= []).push(value);
    const understood = pairs.map(([field, value]) => `${field} = “${value}”`).join(", ");
    return { body: JSON.stringify({ features }), understood: understood || "no fields" };
  };
  const query = text.match(/^[^=\n]*\?([^#]*)/)?.[1];
  if (query !== undefined) return [reading(queryPairs(query))];

  const [literal, decoded] = [reading(typedPairs(text)), reading(queryPairs(text))];
  if (literal.body === decoded.body) return [literal];
  const looksTyped = /\n|:\/\/|\?/.test(text) || !/[&%]/.test(text);
  return looksTyped ? [literal, decoded] : [decoded, literal];
}

/** Of several readings, it takes the one of which the model knows the most. */
async function explain(text, call) {
  const ask = async ({ body, understood }) => ({ ...(await call(pathOf("explain"), body)), understood });
  const answers = await Promise.allSettled(readingsOf(text).map(ask));
  const given = answers.flatMap(({ value }) => value ?? []);
  if (given.length === 0) throw answers[0].reason;
  const known = ({ contributions }) =>
    contributions.filter(({ unknown, value }) => !unknown && value !== "(absent)").length;
  return given.reduce((best, answer) => (known(answer) > known(best) ? answer : best));
}
