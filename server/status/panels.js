// One function for each part of the page.

const tile = (name, figure, note, tone = "") =>
  html("div", { class: tone },
    html("dt", {}, name),
    html("dd", {}, figure, html("small", {}, note)));

function guardTile({ enabled, hold, holds, set_aside }) {
  if (hold !== "none") return tile("Guard", "Holding", `${compact(set_aside)} set aside`, "bad");
  const past = holds === 1 ? "1 hold so far" : `${holds || "no"} holds so far`;
  return tile("Guard", enabled ? "Watching" : "Off", past);
}

function checkpointTile(storage) {
  if (!storage) return tile("Checkpoint", "None", "no --data-dir");
  const age = `${duration(storage.checkpoint_age_seconds)} old`;
  if (storage.checkpoint_failing) return tile("Checkpoint", age, "failing", "bad");
  return tile("Checkpoint", age, `${compact(storage.log_bytes / 1e6)} MB of journal`);
}

function attributionTile(stats) {
  const { early_share, early_share_learned, delay_seconds: delays } = stats.attribution;
  const spread = [["half", delays["0.5"]], ["90%", delays["0.9"]]]
    .filter(([, seconds]) => seconds !== null)
    .map(([share, seconds]) => `${share} in ${duration(seconds)}`);
  return tile("Early conversions", roughPercent(early_share),
    early_share_learned ? spread.join(", ") : "assumed", toneFor(stats, "early_share_assumed"));
}

function learnerTiles(stats) {
  const { as_served: served, join, sampling } = stats;
  const figure = (name, key, tone) =>
    tile(name, precise(served.recent[key]), `${precise(served[key])} overall`, tone);
  return [
    figure("Calibration", "calibration", toneFor(stats, "miscalibrated")),
    figure("Entropy (NE)", "normalized_entropy", toneFor(stats, "worse_than_constant")),
    figure("AUC", "auc"),
    tile("Click rate", percent(stats.recent.click_rate), `${compact(stats.positives)} clicks`,
      toneFor(stats, "clicks_stalled", "click_flood", "rate_step")),
    tile("Sampling", `r = ${exact(sampling.r)}`,
      `${sampling.auto ? "auto" : "fixed"}, ${sampling.sampling}`),
    tile("Lines received", compact(stats.received), `${compact(stats.learned)} learned`),
    join.window_seconds > 0 &&
      tile("Late clicks", roughPercent(join.late_click_ratio), `${compact(stats.pending)} pending`,
        toneFor(stats, "learning_stopped", "late_clicks", "unmatched_clicks")),
    stats.attribution && attributionTile(stats),
    guardTile(stats.guard),
    checkpointTile(stats.storage),
  ];
}

function replicaTiles(stats) {
  const { replica, model_version, r } = stats;
  const age = replica.staleness_seconds;
  const figure = Number.isFinite(age) ? `${duration(age)} old` : "–";
  return [
    tile("Model", figure, `version ${whole(model_version)}`, toneFor(stats, "replica_stale")),
    tile("Sampling", `r = ${exact(r)}`, "on the learner"),
  ];
}

function showTiles(stats) {
  const started = new Date(1000 * stats.start_time);
  show("about", `${stats.role} · version ${stats.version} · started `,
    started.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" }));
  show("tiles",
    stats.role === "learner" ? learnerTiles(stats) : replicaTiles(stats),
    tile("Predictions", compact(stats.predictions), "since the start"));
}

function showTrends({ samples, marks }, { sampling }) {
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
  { marks, format: compact, including: [0], stacked: true });

  const series = (name, key, tone = "blue") =>
    ({ name, tone, values: samples.map((at) => at[key]) });
  const trend = (id, lines, options) => timePlot(id, times, lines, { marks, ...options });
  const figures = { format: precise, tickFormat: ratio };
  trend("level", [series("mean p", "served_mean_p"), series("click rate", "click_rate", "grey")],
    { format: percent, tickFormat: roughPercent, including: [0] });
  trend("calibration", [series("expected / real clicks", "served_calibration")],
    { ...figures, including: [0.9, 1.1], ideal: 1 });
  trend("entropy", [series("lower is better", "served_normalized_entropy")],
    { ...figures, including: [0.96, 1] });
  trend("sampling", [series("r =", "r")],
    { format: exact, tickFormat: compact, including: [0, 1.2 * sampling.r] });
}

function showMarks(marks) {
  const entry = ({ time, kind, message, checkpoint }) =>
    html("div", { class: `problem ${toneOfMark(kind)}` },
      html("small", {}, html("b", {}, kind), ` · ${dateAndTime(time)}`,
        checkpoint !== null && ` · after checkpoint ${checkpoint}`), message);
  show("marks", marks.length > 0 ? marks.map(entry).reverse() : empty("Nothing in this time."));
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
  const note = (unknown) => unknown && html("small", { class: "unknown" }, ` unknown ${unknown}`);
  return features.map(({ field, value, unknown, [key]: weight }) =>
    row(`${field} ${value}`, [html("small", {}, field), ` ${value}`, note(unknown)],
      weightMark(weight, largest), signed(weight)));
}

function showCoefficients(coefficients) {
  const rows = weightRows(coefficients.slice(0, 12), "weight");
  show("coefficients", rows.length > 0 ? rows : empty("Nothing has been learned yet."));
}

function showFields(fields) {
  const gaps = (name, shares) => ["absent", "unknown"]
    .filter((key) => shares?.[key] >= 0.005)
    .map((key) => `${key} in ${Math.round(100 * shares[key])}% of ${name}`);
  const rows = fields.slice(0, 100).map(({ field, spread, gain, events, queries }) => {
    const chosen = gain === undefined ? [] : [`chosen, gains ${gain.toPrecision(2)}`];
    const note = [...chosen, ...gaps("events", events), ...gaps("queries", queries)].join(", ");
    return row(`${field} ${note}`, [`${field} `, html("small", {}, note)],
      weightMark(spread, fields[0].spread), spread.toFixed(2));
  });
  show("fields", rows.length > 0 ? rows : empty("No field has been learned yet."));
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
      html("small", {}, html("b", {}, kind), ` · ${dateAndTime(time)}${place}`), message);
  show("problems", problems.length > 0 ? problems.map(entry) : empty("None since the start."));
}

function showExplanation({ p, q, r, bias, contributions, understood, warm = true }) {
  show("explanation",
    html("dl", { class: "odds" },
      tile("p", percent(p), warm ? "in real traffic" : "not warm yet", warm ? "blue" : "warn"),
      tile("q", percent(q), `as sampled at r = ${exact(r)}`)),
    html("p", { class: "hint understood" }, `Read as ${understood}.`),
    html("div", { class: "scroll" },
      row("", html("small", {}, "bias"), html("span", {}), signed(bias)),
      weightRows(contributions, "contribution")));
}
