// Shows the daemon's verdict. The page judges nothing itself.

const TONES = { ok: "good", warning: "warn", critical: "bad" };

/** The tone of the first reason that is of one of these kinds. */
function toneFor({ health }, ...kinds) {
  const reason = health.reasons.find(({ kind }) => kinds.includes(kind));
  return reason ? TONES[reason.level] : "";
}

function allIsWell({ role, as_served, guard }) {
  if (role === "replica") return "This replica is in step with its learner, which judges the model.";
  const { expected, clicks } = as_served.judged;
  if (!clicks) return "The model is ready. Too few events have come to judge its p as served.";
  const isOff = ({ calibration }) => Math.abs(calibration - 1) > 0.1;
  if (isOff(as_served.judged)) {
    return "Recent clicks have strayed from what the model expected, but too briefly, or by too " +
      "few, to show a fault in it.";
  }
  const leftOut = guard.holds > 0 && isOff(as_served.recent);
  return `The model expected ${whole(expected)} clicks in recent traffic, and there were ` +
    `${whole(clicks)}.` + (leftOut ? " That leaves out a hold, which the figures below include." : "");
}

function showVerdict(tone, headline, sentences) {
  document.title = `${headline} · clickodds`;
  byId("verdict").className = tone;
  show("verdict",
    html("strong", {}, headline),
    html("ul", {}, sentences.map((sentence) => html("li", {}, sentence))));
}

function showHealth(stats) {
  const { level, reasons } = stats.health;
  const sentences = reasons.map(({ message }) => message);
  if (level === "ok") return showVerdict("good", "Healthy", [allIsWell(stats)]);
  if (reasons.every(({ kind }) => kind === "not_ready")) {
    return showVerdict("waiting", "Warming up", sentences);
  }
  showVerdict(TONES[level], level === "critical" ? "In trouble" : "Needs a look", sentences);
}
