// Turns the daemon's stats into a verdict. The limits are those of the Prometheus alert rules.

const isOff = ({ calibration, clicks }, tolerance, enoughClicks) =>
  clicks >= enoughClicks && Math.abs(calibration - 1) > tolerance;
const isMiscalibrated = (stats) => isOff(stats.recent, 0.1, 2000);
const hasLateClicks = ({ join }) => join.late >= 20 && join.late_click_ratio > 0.1;
const offBy = ({ calibration }) =>
  `${whole(100 * Math.abs(calibration - 1))}% too ${calibration > 1 ? "high" : "low"}`;

/** Yields a tone and a sentence for each thing that an operator should know of a learner. */
function* learnerFindings(stats, lastMinute) {
  const { guard, storage, table, learner } = stats;
  if (storage?.log_failing) {
    yield ["bad", `The log cannot be written, so no events are taken: ${storage.error}`];
  }
  if (storage?.checkpoint_failing) yield ["bad", "The last attempt at a checkpoint failed."];
  if (guard.hold !== "none") {
    yield ["bad", `There are far ${guard.hold === "stall" ? "fewer" : "more"} clicks than ` +
      "expected, so the guard has stopped learning and the last good model is served. " +
      "If the feed is right, POST /v1/guard/resume."];
  } else if (isMiscalibrated(stats)) {
    yield ["warn", `Recent predictions are ${offBy(stats.recent)}.`];
  } else {
    for (const [field, values] of Object.entries(stats.slices)) {
      const [value, tally] = Object.entries(values).find(([, t]) => isOff(t, 0.2, 500)) ?? [];
      if (tally) yield ["warn", `Predictions for ${field} ${value} are ${offBy(tally)}.`];
    }
  }
  if (hasLateClicks(stats)) {
    yield ["warn", `${roughPercent(stats.join.late_click_ratio)} of clicks miss the join window.`];
  }
  if (lastMinute.rejected > 0.01 * lastMinute.received) {
    const share = roughPercent(lastMinute.rejected / lastMinute.received);
    yield ["warn", `${share} of the last minute's lines were rejected.`];
  }
  if (learner.lag_seconds > 10) {
    yield ["warn", `The learner is ${duration(learner.lag_seconds)} behind its senders.`];
  }
  if (table.used > table.slots / 2) yield ["warn", "The weight table is over half full."];
  if (stats.received === 0 && !stats.ready) {
    yield ["waiting", "No events have come yet. Try: clickodds send FILE"];
  } else if (!stats.ready) {
    yield ["waiting", `${whole(stats.positives)} clicks are too few to bid on the predictions.`];
  }
}

function* kafkaFindings({ kafka = {}, role, ready }) {
  for (const [client, { failing }] of Object.entries(kafka)) {
    if (failing) yield ["bad", `The Kafka client for ${client} is failing.`];
  }
  if (role === "replica" && !ready) yield ["waiting", "No usable model has arrived yet."];
  if (kafka.replica?.staleness_seconds > 60) {
    yield ["warn", `The model is ${duration(kafka.replica.staleness_seconds)} out of date.`];
  }
}

function allIsWell({ role, recent }, lastMinute) {
  if (role === "replica") return "This replica is in step with its learner.";
  if (!recent.clicks) return "The model is ready, and has not been sent any clicks to judge it by.";
  return `The model expected ${whole(recent.expected)} clicks in recent traffic, and there were ` +
    `${whole(recent.clicks)}.${lastMinute.received === 0 ? " No events are arriving." : ""}`;
}

function showVerdict(tone, headline, sentences) {
  document.title = `${headline} · clickodds`;
  byId("verdict").className = tone;
  show("verdict",
    html("strong", {}, headline),
    html("ul", {}, sentences.map((sentence) => html("li", {}, sentence))));
}

function showHealth(stats, lastMinute) {
  const headlines = { bad: "In trouble", warn: "Needs a look", waiting: "Warming up" };
  const findings = [
    ...(stats.role === "learner" ? learnerFindings(stats, lastMinute) : []),
    ...kafkaFindings(stats),
  ];
  const worst = Object.keys(headlines).find((tone) => findings.some(([t]) => t === tone));
  if (!worst) return showVerdict("good", "Healthy", [allIsWell(stats, lastMinute)]);
  showVerdict(worst, headlines[worst], findings.map(([, sentence]) => sentence));
}
