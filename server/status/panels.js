// One function for each part of the page.

const tile = (name, figure, note, tone = "") =>
  html("div", { class: tone },
    html("dt", {}, name),
    html("dd", {}, figure, html("small", {}, note)));

function guardTile({ enabled, hold, holds, dropped }) {
  if (hold !== "none") return tile("Guard", "Holding", `${compact(dropped)} dropped`, "bad");
  const past = holds === 1 ? "1 hold so far" : `${holds || "no"} holds so far`;
  return tile("Guard", enabled ? "Watching" : "Off", past);
}

function checkpointTile(storage) {
  if (!storage) return tile("Checkpoint", "None", "no --data-dir");
  const age = `${duration(storage.checkpoint_age_seconds)} old`;
  if (storage.checkpoint_failing) return tile("Checkpoint", age, "failing", "bad");
  return tile("Checkpoint", age, `${compact(storage.log_bytes / 1e6)} MB of log`);
}

function learnerTiles(stats) {
  const { recent, join } = stats;
  const overLife = (figure) => `${precise(figure)} over its life`;
  return [
    tile("Calibration", precise(recent.calibration), overLife(stats.calibration),
      isMiscalibrated(stats) ? "warn" : ""),
    tile("Entropy (NE)", precise(recent.normalized_entropy), overLife(stats.normalized_entropy)),
    tile("AUC", precise(recent.auc), overLife(stats.auc)),
    tile("Click rate", percent(recent.clicks / recent.events),
      `${compact(stats.positives)} clicks`),
    tile("Lines received", compact(stats.received), `${compact(stats.learned)} learned`),
    join.window_seconds > 0 &&
      tile("Late clicks", roughPercent(join.late_click_ratio), `${compact(stats.pending)} pending`,
        hasLateClicks(stats) ? "warn" : ""),
    guardTile(stats.guard),
    checkpointTile(stats.storage),
  ];
}

function replicaTile({ kafka, model_version }) {
  const age = kafka?.replica?.staleness_seconds;
  const figure = Number.isFinite(age) ? `${duration(age)} old` : "–";
  return tile("Model", figure, `version ${whole(model_version)}`);
}

function showTiles(stats) {
  const started = new Date(1000 * stats.start_time);
  show("about", `${stats.role} · version ${stats.version} · started `,
    started.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" }));
  show("tiles",
    stats.role === "learner" ? learnerTiles(stats) : replicaTile(stats),
    tile("Predictions", compact(stats.predictions), "since the start"));
}

function showTrends(samples, { sampling }) {
  const times = samples.map(({ time }) => time);
  // `held` falls when the guard lets events through after all.
  const rate = (name, tone, key) => ({
    name,
    tone,
    values: samples.slice(1).map((now, i) =>
      Math.max(0, now[key] - samples[i][key]) / (now.time - samples[i].time)),
  });
  timePlot("rates", times.slice(1), [
    rate("learned", "blue", "learned"),
    rate("sampled out", "grey", "sampled_out"),
    rate("held", "orange", "held"),
    rate("rejected", "bad", "rejected"),
  ].filter(({ name, values }) => name !== "held" || values.some(Boolean)),
  { format: compact, including: [0], stacked: true });

  const trend = (id, name, key, options) =>
    timePlot(id, times, [{ name, tone: "blue", values: samples.map((at) => at[key]) }], options);
  const figures = { format: precise, tickFormat: ratio };
  trend("calibration", "expected / real clicks", "calibration",
    { ...figures, including: [0.9, 1.1], ideal: 1 });
  trend("entropy", "lower is better", "normalized_entropy", { ...figures, including: [0.96, 1] });
  trend("sampling", `${sampling.auto ? "auto, " : ""}${sampling.sampling}, r =`, "r",
    { format: compact, including: [0, 1.2 * sampling.r] });
}

function showReliability({ clicks, reliability }) {
  if (clicks > 0) return reliabilityPlot("reliability", reliability);
  show("reliability", empty("There are no recent clicks."));
}

const row = (title, name, mark, figure) =>
  html("div", { class: "row", title }, html("span", {}, name), mark, html("span", {}, figure));

function showSlices(slices) {
  const sliceRow = ([value, tally]) =>
    row(`${value}: ${whole(tally.expected)} clicks expected, ${whole(tally.clicks)} seen`, value,
      calibrationMark(tally), ratio(tally.calibration));
  const fields = Object.entries(slices).map(([field, values]) => [
    html("h3", {}, field),
    Object.entries(values).map(sliceRow),
  ]);
  show("slices", fields.length > 0 ? fields : empty("No field is named in --monitor."));
}

function weightRows(features, key) {
  const largest = Math.max(...features.map((feature) => Math.abs(feature[key])));
  return features.map(({ field, value, [key]: weight }) =>
    row(`${field} ${value}`, [html("small", {}, field), ` ${value}`], weightMark(weight, largest),
      signed(weight)));
}

function showCoefficients(coefficients) {
  const rows = weightRows(coefficients.slice(0, 12), "weight");
  show("coefficients", rows.length > 0 ? rows : empty("Nothing has been learned yet."));
}

function showProblems({ rejected_by_cause = {}, recent_rejections, recent_warnings }) {
  const causes = Object.entries(rejected_by_cause).filter(([, count]) => count > 0);
  show("causes", causes.map(([cause, count]) => `${cause} ${whole(count)}`).join(" · "));
  const problems = [
    ...recent_warnings.map(({ time, kind, message }) =>
      ({ time, tone: "warn", kind: kind.replaceAll("_", " "), message, place: "" })),
    ...recent_rejections.map(({ time, cause, error, source, line }) =>
      ({ time, tone: "bad", kind: cause, message: error, place: ` · line ${line} of ${source}` })),
  ].sort((a, b) => b.time - a.time);
  const entry = ({ time, tone, kind, message, place }) =>
    html("div", { class: `problem ${tone}` },
      html("small", {}, html("b", {}, kind), ` · ${timeOfDay(time)}${place}`), message);
  show("problems", problems.length > 0 ? problems.map(entry) : empty("None since the start."));
}

function showExplanation({ p, q, r, bias, contributions, warm = true }) {
  show("explanation",
    html("dl", { class: "odds" },
      tile("p", percent(p), warm ? "in real traffic" : "not warm yet", warm ? "blue" : "warn"),
      tile("q", percent(q), `as sampled at r = ${compact(r)}`)),
    html("div", { class: "scroll" },
      row("", html("small", {}, "bias"), html("span", {}), signed(bias)),
      weightRows(contributions, "contribution")));
}
