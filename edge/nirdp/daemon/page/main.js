// The header, the choice of view, and the daemon's news.
import { call, listen } from "./api.js";
import * as calibrate from "./calibrate.js";
import { byId, notice, reporting } from "./dom.js";
import * as history from "./history.js";
import * as measure from "./measure.js";

const VIEWS = { measure, history, calibrate };
const STATES = {
  ready: ["Ready", "good"],
  busy: ["Scanning", "neutral"],
  cooling: ["Cooling", "warn"],
  absent: ["No spectrometer", "bad"],
  fault: ["Fault", "bad"],
};
const OFFLINE = { cause: "The station does not answer.", remedy: "This page keeps trying. What it shows may be old." };
const MILD = ["calibration", "disk", "interval", "mqtt"];
let catchUp = false;

function showView() {
  const chosen = Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : "measure";
  for (const name of Object.keys(VIEWS)) byId(`view-${name}`).hidden = name !== chosen;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${chosen}` ? "page" : null;
  }
  VIEWS[chosen].open();
}

function showProblems(problems) {
  const notices = problems.map((problem) => notice(problem, MILD.includes(problem.kind) ? "warn" : "bad"));
  // Left alone if the same, or a screen reader would say them again at every change of state.
  if (notices.map((each) => each.textContent).join("") !== byId("problems").textContent) {
    byId("problems").replaceChildren(...notices);
  }
}

function showStatus(status) {
  const { state, unit, detector_celsius: celsius, cooled, simulated } = status?.instrument ?? {};
  const [name, tone] = STATES[state] ?? ["Offline", "bad"];
  byId("state").className = `pill ${tone}`;
  byId("state").textContent = state === "cooling" ? `${name} ${Math.round(100 * cooled)}%` : name;
  byId("unit").textContent = [unit, celsius != null && `${celsius.toFixed(1)} °C`].filter(Boolean).join(" · ");
  if (status) byId("simulated").hidden = !(simulated || status.model?.simulated);
  // Missing references have their own row and their own dialog.
  showProblems(status ? status.problems.filter((problem) => problem.kind !== "not_ready") : [OFFLINE]);
  for (const view of Object.values(VIEWS)) view.onStatus(status);
}

async function loadMissed() {
  showView();
  const { items } = await call("GET", "v1/measurements?limit=1");
  items.forEach(measure.onEarlierReading);
  await history.loadAssets();
}

addEventListener("hashchange", showView);
screen.orientation?.addEventListener("change", showView);
listen({
  connected: () => (catchUp = true),
  lost: () => showStatus(null),
  status(status) {
    showStatus(status);
    if (catchUp) reporting("measure-error", loadMissed);
    catchUp = false;
  },
  reading(reading) {
    measure.onReading(reading);
    history.onReading(reading);
  },
});
