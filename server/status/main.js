// Calls the API and keeps the page up to date.

const REFRESH_MS = 2000;
// Listing coefficients takes time from the learner.
const COEFFICIENTS_MS = 10_000;

class Refusal extends Error {
  constructor({ status, detail }) {
    super(detail);
    this.needsToken = status === 401 || (status === 403 && detail.includes("role"));
  }
}

/** Paths are relative, so that the page also works under a proxy's prefix. */
async function call(path, body) {
  const token = sessionStorage.getItem("token");
  const reply = await fetch(path, {
    method: body ? "POST" : "GET",
    body,
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(10_000),
  });
  if (!reply.ok) throw new Refusal(await reply.json());
  return reply.json();
}

function lastMinuteOf(samples, stats) {
  const start = samples.find(({ time }) => time >= samples.at(-1).time - 60) ?? stats;
  return { received: stats.received - start.received, rejected: stats.rejected - start.rejected };
}

/** Fills the form, until it is first used, with values that the model knows. */
function suggestFeatures(coefficients) {
  const isCategory = ({ field, value }) => /^[^:=]+$/.test(field) && /^[^[(].*$/.test(value);
  const known = coefficients.filter(isCategory);
  const firsts = known.filter((one, i) => known.findIndex((c) => c.field === one.field) === i);
  const input = byId("features");
  if (input.defaultValue || input === document.activeElement) return;
  input.defaultValue = firsts.slice(0, 6).map(({ field, value }) => `${field}=${value}`).join("\n");
}

let coefficientsDue = 0;

async function refreshCoefficients() {
  if (Date.now() < coefficientsDue) return;
  coefficientsDue = Date.now() + COEFFICIENTS_MS;
  const { coefficients } = await call("v1/coefficients?top=200");
  if (coefficients.length === 0) coefficientsDue = 0;
  showCoefficients(coefficients);
  suggestFeatures(coefficients);
}

async function refresh() {
  const main = document.querySelector("main");
  try {
    const stats = await call("v1/stats");
    const learns = stats.role === "learner";
    const { samples } = learns ? await call("v1/history") : { samples: [] };
    byId("sign-in").hidden = true;
    main.hidden = false;
    main.className = learns ? "" : "replica";
    showHealth(stats, lastMinuteOf(samples, stats));
    showTiles(stats);
    showProblems(stats);
    if (!learns) return;
    showTrends(samples, stats);
    showReliability(stats.recent);
    showSlices(stats.slices);
    // Not awaited: a learner that is stuck must not hide the verdict that says so.
    refreshCoefficients().catch((error) => show("coefficients", empty(error.message)));
  } catch (error) {
    if (error.needsToken) return askForToken(error);
    main.classList.add("stale");
    showVerdict("bad", "No answer", [`Asking the daemon failed: ${error.message}. Trying again.`]);
  }
}

function askForToken({ message }) {
  const tried = sessionStorage.getItem("token");
  document.querySelector("main").hidden = true;
  byId("sign-in").hidden = false;
  showVerdict(tried ? "warn" : "waiting", "Locked",
    [tried ? `That did not work: ${message}.` : "This daemon needs a token."]);
}

/** JSON is passed on as it was typed, because parsing it here would round 64-bit ids. */
function queryFrom(text) {
  if (text.startsWith("{")) return /^{\s*"features"\s*:/.test(text) ? text : `{"features":${text}}`;
  const features = Object.create(null);
  for (const entry of text.split("\n").filter((entry) => entry.trim())) {
    const at = entry.indexOf("=");
    if (at < 0) throw new Error(`"${entry}" has no = between its field and its value`);
    (features[entry.slice(0, at).trim()] ??= []).push(entry.slice(at + 1).trim());
  }
  return JSON.stringify({ features });
}

byId("try").addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    showExplanation(await call("v1/explain", queryFrom(byId("features").value.trim())));
  } catch (error) {
    show("explanation", html("p", { class: "refusal bad" }, error.message));
  }
});

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("token").value = "";
  refresh();
});

const nextFrame = () => new Promise(requestAnimationFrame); // A hidden tab has none, and so rests.
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

for (;;) {
  await refresh();
  await pause(REFRESH_MS);
  await nextFrame();
}
