// Plots in SVG. Those with text are drawn at their width in pixels, so that it is never scaled.

const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

/** Maps a range of values onto one of pixels. What lies outside goes to the nearer end. */
function scale([low, high], [first, last], warp = (x) => x) {
  const share = (x) => (warp(clamp(x, low, high)) - warp(low)) / (warp(high) - warp(low));
  return (x) => first + share(x) * (last - first);
}

const line = (style, x1, y1, x2, y2) => svg("line", { class: style, x1, y1, x2, y2 });
const label = (text, x, y, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);
/** At least the pixels that a label of digits takes. */
const labelWidth = (text) => 7.5 * text.length + 4;
const dot = (cx, cy) => svg("circle", { class: "dot", cx, cy, r: 3.5 });

/** Stands for a dot that is off the scale. It points to where that is: 0° is right, 90° down. */
const arrowhead = (x, y, degrees) =>
  svg("svg", { x, y, class: "beyond" },
    svg("path", { d: "M-1-4.5l7 4.5l-7 4.5z", transform: `rotate(${degrees})` }));

const toneOfMark = (kind) => ({ hold: "bad", trouble: "bad", recovery: "good" })[kind] ?? "orange";

/** A few round numbers whose first and last enclose the range. */
function roundTicks(low, high) {
  const rough = (high - low || 1) / 4;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough * 0.999);
  const first = Math.floor(low / step + 1e-6);
  const count = Math.max(1, Math.ceil(high / step - 1e-6) - first);
  return Array.from({ length: count + 1 }, (_, i) => (first + i) * step);
}

/**
 * Draws series over time. Each has a `name`, a `tone` and `values`, one for each of `times`.
 * The vertical axis takes in at least the values in `including`, and `ideal` gets a dashed line.
 * Each of the `marks` gets an upright one.
 */
function timePlot(id, times, series, options) {
  const { marks, format, tickFormat = format, including, ideal, stacked } = options;
  const known = series.flatMap(({ values }) => values).filter(Number.isFinite);
  if (times.length < 2 || known.length === 0) return show(id, empty("Nothing to show yet."));

  let floor = times.map(() => 0);
  const layers = series.map(({ tone, values }) => {
    const bottom = floor;
    if (stacked) floor = values.map((value, i) => value + bottom[i]);
    return { tone, bottom, top: stacked ? floor : values, shown: !stacked || values.some(Boolean) };
  });
  const extent = [...(stacked ? floor : known), ...including];
  const ticks = roundTicks(Math.min(...extent), Math.max(...extent));
  const [width, height] = [byId(id).clientWidth, 132];
  const left = 8 + Math.max(28, ...ticks.map((tick) => labelWidth(tickFormat(tick))));
  const x = scale([times[0], times.at(-1)], [left, width - 2]);
  const y = scale([ticks[0], ticks.at(-1)], [height - 20, 12]);
  const points = (values) =>
    values.flatMap((value, i) => (Number.isFinite(value) ? [`${x(times[i])},${y(value)}`] : []));

  const drawLayer = ({ tone, bottom, top }) =>
    svg("g", { class: tone },
      stacked && svg("polygon", { class: "area", points: [points(top), points(bottom).reverse()] }),
      svg("polyline", { class: "trace", points: points(top) }));
  const drawMark = ({ time, kind, message }) =>
    svg("g", { class: toneOfMark(kind) },
      svg("title", {}, `${dateAndTime(time)} ${message}`),
      line("mark", x(time), 6, x(time), height - 20),
      svg("circle", { class: "bar", cx: x(time), cy: 5, r: 3 }));
  const clock = (time) => timeOfDay(time, times.at(-1) - times[0] > 600 ? "short" : "medium");
  const latest = ({ name, tone, values }) =>
    html("span", { class: tone }, `${name} `, html("b", {}, format(values.at(-1))));
  show(id,
    svg("svg", { width, height, role: "img", "aria-label": `${id} over time` },
      ticks.map((tick) => [
        line("grid", left, y(tick), width, y(tick)),
        label(tickFormat(tick), left - 6, y(tick) + 4, "end"),
      ]),
      ideal !== undefined && line("ideal", left, y(ideal), width, y(ideal)),
      layers.filter(({ shown }) => shown).reverse().map(drawLayer),
      marks.map(drawMark),
      label(clock(times[0]), left, height - 4, "start"),
      label(clock((times[0] + times.at(-1)) / 2), (left + width) / 2, height - 4, "middle"),
      label("now", width, height - 4, "end")),
    html("div", { class: "legend" }, series.map(latest)));
}

/** About 95% of the counts that chance could have given instead of this one. */
function chanceRange(clicks) {
  const root = Math.sqrt(clicks);
  return [Math.max(0, root - 1) ** 2, (Math.sqrt(clicks + 1) + 1) ** 2];
}

function toneOfTally({ clicks, expected }) {
  const [low, high] = chanceRange(clicks);
  return expected < low * 0.95 || expected > high * 1.05 ? "orange" : "blue";
}

/** The click rate of each group against its mean p, on log scales. */
function reliabilityPlot(id, groups) {
  const meanP = ({ expected, events }) => expected / events;
  const shown = groups.flatMap((group) => [meanP(group), group.clicks / group.events || []]).flat();
  const range = [Math.min(...shown) / 1.6, Math.min(1, Math.max(...shown) * 1.6)];
  const [width, height] = [byId(id).clientWidth, 296];
  const steps = range[1] / range[0] > 200 ? [1] : [1, 2, 5];
  const ticks = Array.from({ length: 13 }, (_, i) => steps.map((step) => step / 10 ** i))
    .flat()
    .filter((tick) => tick >= range[0] && tick <= range[1]);
  const left = 22 + Math.max(36, ...ticks.map((tick) => labelWidth(roughPercent(tick))));
  const [right, bottom, top] = [width - 14, height - 36, 6];
  const x = scale(range, [left, right], Math.log);
  const y = scale(range, [bottom, top], Math.log);

  const drawGroup = (group) => {
    const [at, rate] = [x(meanP(group)), group.clicks / group.events];
    const [low, high] = chanceRange(group.clicks).map((clicks) => y(clicks / group.events));
    return svg("g", { class: toneOfTally(group) },
      svg("title", {}, `predicted ${percent(meanP(group))}, observed ${percent(rate)}`),
      line("whisker", at, low, at, high),
      rate > 0 ? dot(at, y(rate)) : arrowhead(at, bottom, 90));
  };
  show(id,
    svg("svg", { width, height, role: "img", "aria-label": "Click rate against mean p" },
      ticks.map((tick) => [
        line("grid", left, y(tick), right, y(tick)),
        line("grid", x(tick), top, x(tick), bottom),
        label(roughPercent(tick), left - 6, y(tick) + 4, "end"),
        label(roughPercent(tick), x(tick), bottom + 15, "middle"),
      ]),
      line("ideal", left, bottom, right, top),
      groups.map(drawGroup),
      label("predicted", (left + right) / 2, height - 3, "middle"),
      svg("g", { transform: "rotate(-90)" }, label("observed", -bottom / 2, 9, "middle"))));
}

/** A slice's calibration between 2/3 and 3/2, for a row of a list. */
function calibrationMark(tally) {
  const place = scale([2 / 3, 3 / 2], [0, 100], Math.log);
  const x = (clicks) => `${place(tally.expected / clicks)}%`;
  const [fewest, most] = chanceRange(tally.clicks);
  const calibration = tally.expected / tally.clicks;
  const fits = calibration >= 2 / 3 && calibration <= 3 / 2;
  return svg("svg", { class: toneOfTally(tally), "aria-hidden": true },
    line("ideal", "50%", 0, "50%", "100%"),
    line("whisker", x(most), "50%", x(fewest), "50%"),
    fits
      ? dot(x(tally.clicks), "50%")
      : arrowhead(x(tally.clicks), "50%", calibration > 1 ? 0 : 180));
}

/** A bar from the middle of a row, which `largest` would fill to its end. */
function weightMark(weight, largest) {
  const size = (50 * Math.abs(weight)) / (largest || 1);
  const x = weight < 0 ? 50 - size : 50;
  return svg("svg", { class: weight < 0 ? "orange" : "blue", "aria-hidden": true },
    line("grid", "50%", 0, "50%", "100%"),
    svg("rect", { class: "bar", x: `${x}%`, y: "30%", width: `${size}%`, height: "40%", rx: 2 }));
}
