// The table of models, and how each copy compares with the model that it came from.

/** The model that the page is about. Its address says, as in `?model=win`. */
const SHOWN = new URLSearchParams(location.search).get("model") ?? "default";

const pathOf = (route, name = SHOWN) =>
  name === "default" ? `v1/${route}` : `v1/models/${encodeURIComponent(name)}/${route}`;

/** The daemon's stats, with the shown model's in place of the default one's. */
function statsOfShown(all) {
  if (SHOWN === "default") return all;
  const own = all.models?.[SHOWN];
  if (!own) throw new Error(`there is no model ${SHOWN}`);
  return { ...all, attribution: undefined, ...own };
}

const difference = decimals(4, { signDisplay: "exceptZero" });
const COMPARISON_TONES = { better: "good", worse: "bad", undecided: "grey" };

function modelRow([name, stats]) {
  const { outcome, given, from, comparison, health, as_served: served } = stats;
  const own = health.reasons.find(({ model }) => !model);
  const cell = (text, tone = "") => html("td", { class: tone }, text);
  return html("tr", name === SHOWN ? { "aria-current": true } : {},
    cell(html("a", { href: `?model=${name}` }, name)),
    cell(given ? `${outcome} given ${given}` : outcome ?? "–"),
    cell(own?.kind.replaceAll("_", " ") ?? "ok", TONES[own?.level ?? "ok"]),
    cell(precise(served?.recent.calibration)),
    cell(precise(served?.recent.normalized_entropy)),
    cell(comparison && `${comparison.verdict} against ${from}`, COMPARISON_TONES[comparison?.verdict]));
}

function showModels(all) {
  byId("model-list").hidden = !all.models;
  if (!all.models) return;
  const headings = ["Model", "Predicts", "Health", "Calibration", "NE", "Comparison"];
  show("models",
    html("tr", {}, headings.map((heading) => html("th", {}, heading))),
    [["default", all], ...Object.entries(all.models)].map(modelRow));
}

/** `historyOf` fetches a model's history. */
async function showComparisons({ models = {} }, historyOf) {
  const copies = Object.entries(models).filter(([, { comparison }]) => comparison);
  const cards = byId("comparisons");
  const names = copies.map(([name, { from }]) => `${name} against ${from}`);
  if (cards.dataset.names !== names.join()) {
    cards.dataset.names = names.join();
    cards.replaceChildren(...copies.map(([name], i) =>
      html("section", {}, html("h3", {}, `NE of ${names[i]}`), html("div", { id: `of-${name}` }))));
  }
  for (const [name] of copies) {
    const { samples, marks } = await historyOf(name);
    const series = (label, key, tone) => ({ name: label, tone, values: samples.map((at) => at[key]) });
    timePlot(`of-${name}`, samples.map(({ time }) => time), [
      series("below 0 is better", "difference", "blue"),
      series("from", "difference_low", "grey"),
      series("to", "difference_high", "grey"),
    ], { marks, format: difference, including: [0], ideal: 0 });
  }
}
