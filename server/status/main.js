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
  // A proxy in between may answer in the daemon's place, and not in JSON.
  const json = await reply.json().catch(() => null);
  if (reply.ok && json) return json;
  const { status, statusText } = reply;
  const detail = json?.detail ?? `the reply, ${status} ${statusText}, is not the daemon's`;
  throw new Refusal({ status, detail });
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
  const { coefficients } = await call(pathOf("coefficients?top=200"));
  if (coefficients.length === 0) coefficientsDue = 0;
  showCoefficients(coefficients);
  suggestFeatures(coefficients);
}

/** When the daemon last answered, or else when the page was opened. */
let heardAt = Date.now() / 1000;

async function refresh() {
  const main = document.querySelector("main");
  try {
    const all = await call("v1/stats");
    const stats = statsOfShown(all);
    heardAt = Date.now() / 1000;
    const learns = stats.role === "learner";
    const historyOf = (name) => call(pathOf(`history?seconds=${byId("span").value}`, name));
    const history = learns && (await historyOf(SHOWN));
    byId("sign-in").hidden = true;
    byId("sign-out").hidden = !sessionStorage.getItem("token");
    main.hidden = false;
    main.className = learns ? "" : "replica";
    showHealth(stats);
    showModels(all);
    showTiles(stats);
    showProblems(stats);
    showFields(stats.fields);
    if (!learns) return;
    showTrends(history, stats);
    showMarks(history.marks);
    showReliability(stats.as_served.recent);
    showSlices(stats.slices);
    await showComparisons(all, historyOf);
    // Not awaited: a learner that is stuck must not hide the verdict that says so.
    refreshCoefficients().catch((error) => show("coefficients", empty(error.message)));
  } catch (error) {
    if (error.needsToken) {
      heardAt = Date.now() / 1000;
      return askForToken(error);
    }
    main.classList.add("stale");
    const since = `${dateAndTime(heardAt)}, ${duration(Date.now() / 1000 - heardAt)} ago`;
    showVerdict("bad", "No answer",
      [`There has been none since ${since}: ${error.message}. Trying again.`]);
  }
}

function askForToken({ message }) {
  const tried = sessionStorage.getItem("token");
  document.querySelector("main").hidden = true;
  byId("sign-in").hidden = false;
  byId("sign-out").hidden = true;
  showVerdict(tried ? "warn" : "waiting", "Locked",
    [tried ? `That did not work: ${message}.` : "This daemon needs a token."]);
}

byId("try").addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    showExplanation(await explain(byId("features").value.trim(), call));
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

byId("sign-out").addEventListener("click", () => {
  sessionStorage.removeItem("token");
  location.reload(); // Nothing that the token gave stays on the page.
});

byId("span").addEventListener("change", refresh);

const nextFrame = () => new Promise(requestAnimationFrame); // A hidden tab has none, and so rests.
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

for (;;) {
  await refresh();
  await pause(REFRESH_MS);
  await nextFrame();
}
