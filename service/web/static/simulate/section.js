// The Simulate section: a model, its paths and its theory.

import { Activity } from "../shared/activity.js";
import { hashOf, remember } from "../shared/address.js";
import { inline, json } from "../shared/api.js";
import { byId, capitalized, element, sleep } from "../shared/dom.js";
import { figure } from "../shared/numbers.js";
import { parsed, spelledAll } from "../shared/options.js";
import { showPlot } from "../shared/plot.js";
import { Viewer } from "../shared/viewer.js";
import { draftOf, requestOf } from "./draft.js";
import { equation, meanings } from "./equation.js";
import { change, showDraft, startForm } from "./form.js";
import { PRESETS } from "./presets.js";

const momentRows = ({ times, means, covariance }) =>
  means?.map((mean, at) => ({ t: times[at], mean, variance: covariance[at][at] }));
const VIEWS = [
  { route: "simulate", title: "Path and ACF" },
  {
    route: "theory",
    title: "Theory",
    fields: [{ name: "lags", label: "Lags", kind: "count" }],
    tables: (reply) => ({ Moments: momentRows(reply), "By lag": reply.rows }),
  },
];
const PAUSE = 60; // milliseconds between drawings while a slider moves
const PATIENCE = 1000; // milliseconds for which a change waits for the drawing before it

const results = document.querySelector("#simulate .results");
const viewer = new Viewer(results, VIEWS, refresh, follow);
const activity = new Activity(results, draw, follow);
const ownProcess = new Option("", "");
let draft = null;
let drawing = false;
let stale = false;

function follow({ options, route }) {
  viewer.choose(route, spelledAll(options));
  refresh();
}

function showProperties(theory) {
  const badge = (text, holds = true) => element("li", { className: holds ? "" : "against" }, capitalized(text));
  const property = (name) => badge(theory[name] ? name : `not ${name}`, theory[name]);
  const known = ["variance", "half_life"].filter((name) => theory[name] !== null);
  const ofLogs = (name) => (name === "variance" && theory.model.log ? "variance of the log" : name.replace("_", "-"));
  const figures = known.map((name) => badge(`${ofLogs(name)} ${figure(theory[name])}`));
  byId("properties").replaceChildren(badge(theory.name), property("stationary"), property("invertible"), ...figures);
  byId("equation").textContent = equation(theory.model);
  byId("meanings").replaceChildren(...meanings(theory).map((sentence) => element("p", {}, sentence)));
  byId("description").classList.remove("stale");
  ownProcess.text = capitalized(theory.name);
}

async function draw(signal) {
  const request = requestOf(draft);
  const described = inline(JSON.stringify({ model: request.model }));
  activity.say("Simulating…");
  showProperties(await json({ route: "theory", source: described }, signal));
  const source = viewer.view.route === "theory" ? described : inline(JSON.stringify(request));
  showPlot(byId("preview"), await viewer.show(source, {}, signal), "first-row");
  if (stale) await sleep(PAUSE);
}

/** The model without its noise, as text in which the order of names does not matter. */
function shapeOf(model) {
  const { noise, sigma, ...rest } = requestOf(draftOf({ model })).model;
  const sorted = (_, value) => (value.constructor === Object ? Object.entries(value).sort() : value);
  return JSON.stringify(rest, sorted);
}

/** Name the preset that the model is, if it is one. */
function showProcess() {
  const matches = Object.keys(PRESETS).filter((name) => shapeOf(PRESETS[name]) === shapeOf(draft.model));
  const withSameNoise = matches.find((name) => PRESETS[name].noise?.type === draft.model.noise.type);
  const name = withSameNoise ?? matches.find((name) => !PRESETS[name].noise) ?? "";
  ownProcess.hidden = Boolean(name);
  byId("process").value = name;
}

/** The noise is kept, unless the preset has its own or differs from the model in nothing else. */
function choose(name) {
  const { noise, sigma } = draft.model;
  const keepsNoise = !PRESETS[name].noise && shapeOf(PRESETS[name]) !== shapeOf(draft.model);
  draft = draftOf({ ...draft, model: { ...PRESETS[name], ...(keepsNoise ? { noise, sigma } : {}) } });
  showDraft(draft);
  refresh();
}

/** A change during a drawing waits for it, so that a moving slider shows pictures as fast as they come. */
async function refresh() {
  showProcess();
  remember("simulate", { request: JSON.stringify(requestOf(draft)), ...viewer.state });
  stale = true;
  if (drawing) return;
  drawing = true;
  while (stale) {
    stale = false;
    await Promise.race([activity.run(), sleep(PATIENCE)]);
  }
  drawing = false;
  if (results.classList.contains("failed")) ownProcess.text = "Your own";
}

export function showSimulation({ request, ...view }) {
  draft = draftOf(parsed(request) ?? { model: PRESETS["AR(1)"] });
  viewer.state = view;
  showDraft(draft);
  refresh();
}

startForm(refresh);
byId("process").append(ownProcess, ...Object.keys(PRESETS).map((name) => new Option(name)));
byId("process").onchange = ({ target }) => target.value && choose(target.value);
byId("reseed").onclick = () => change("/seed", Math.floor(Math.random() * 100_000));
byId("forget-start").onclick = () => change("/model/start", undefined);
byId("analyse-path").onclick = () => {
  location.hash = hashOf("analyse", { simulation: JSON.stringify({ ...requestOf(draft), paths: 1 }) });
};
