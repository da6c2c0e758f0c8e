// The Simulate section: a model, its paths and its theory.

import { inline, json } from "./api.js";
import { byId, capitalized, element } from "./dom.js";
import { form, numbers, readModel, showFields, writeModel } from "./model-form.js";
import { formatted } from "./table.js";
import { Viewer } from "./viewer.js";

const VIEWS = [
  { route: "simulate", title: "Path and ACF", plotOnly: true },
  { route: "theory", title: "Theory", setting: { name: "lags", label: "Lags" } },
];
const PROCESSES = {
  "White noise": {},
  "AR(1)": { ar: [0.7] },
  "AR(2) with a cycle": { ar: [1.5, -0.75] },
  "MA(1)": { ma: [0.8] },
  "MA(2)": { ma: [1.5, 1] },
  "ARMA(1,1)": { ar: [0.7], ma: [0.4] },
  "Linear trend plus noise": { mean: 2, slope: 0.02 },
  "Random walk": { d: 1 },
  "Random walk with drift": { d: 1, drift: 0.1 },
  "ARIMA(1,1,1)": { ar: [0.5], d: 1, ma: [0.3] },
  "GARCH weak white noise": { noise: { type: "garch", omega: 0.05, alpha: 0.15, beta: 0.8 } },
};
const FITTED = "Fitted to your data";
const LONGEST_FITTED_PATH = 5000;
const PAUSE = 60; // milliseconds between drawings while a slider moves

const viewer = new Viewer(document.querySelector("#simulate .results"), VIEWS, refresh);
let drawing = false;
let stale = false;

function sum(terms) {
  const signed = terms
    .filter(([size]) => size)
    .map(([size, symbol]) => {
      const factor = Math.abs(size) === 1 && symbol ? "" : Number(Math.abs(size).toPrecision(3));
      return `${size < 0 ? "−" : "+"} ${`${factor} ${symbol}`.trim()}`;
    });
  return signed.join(" ").replace(/^\+ /, "");
}

function equation({ ar = [], ma = [], d, mean, slope, drift }) {
  const own = d || mean || slope ? "X" : "Y";
  const lagged = (sizes, symbol) => sizes.map((size, at) => [size, `${symbol}(t−${at + 1})`]);
  const recursion = `${own}(t) = ${sum([...lagged(ar, own), [1, "e(t)"], ...lagged(ma, "e")])}`;
  if (own === "Y") return recursion;
  const left = d ? `Δ${["", "²", "³", "⁴"][d - 1]}Y(t)` : "Y(t)";
  const level = [
    [mean ?? drift, ""],
    [slope, "t"],
  ];
  if (!ar.length && !ma.length) return `${left} = ${sum([...level, [1, "e(t)"]])}`;
  return `${left} = ${sum([...level, [1, "X(t)"]])}, where ${recursion}`;
}

function showProperties(theory) {
  const badge = (text, holds = true) => element("li", { className: holds ? "" : "against" }, capitalized(text));
  const property = (name) => badge(theory[name] ? name : `not ${name}`, theory[name]);
  const known = ["variance", "half_life"].filter((name) => theory[name] !== null);
  const figures = known.map((name) => badge(`${name.replace("_", "-")} ${formatted(theory[name])}`));
  byId("properties").replaceChildren(badge(theory.name), property("stationary"), property("invertible"), ...figures);
}

async function draw(signal) {
  const model = readModel();
  const described = inline(JSON.stringify({ model }));
  // Without a seed the picture, the downloads and the command would each be a different path.
  const simulated = inline(JSON.stringify({ model, seed: 1, ...numbers(["n", "paths", "seed"]) }));
  viewer.activity.say("Simulating…");
  const theory = await json({ route: "theory", source: described }, signal);
  byId("equation").textContent = equation(model);
  showProperties(theory);
  await viewer.show(viewer.view.route === "theory" ? described : simulated, {}, signal);
}

/** A change during a drawing waits for it, so that a moving slider shows pictures as fast as they come. */
async function refresh() {
  showFields();
  stale = true;
  if (drawing) return;
  drawing = true;
  while (stale) {
    stale = false;
    const finished = viewer.activity.run(draw);
    const after = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
    await Promise.race([finished.then(() => stale && after(PAUSE)), after(1000)]);
  }
  drawing = false;
}

function choose(name) {
  byId("process").value = name;
  writeModel(PROCESSES[name]);
}

export function useFitted(model, n) {
  if (!PROCESSES[FITTED]) byId("process").add(new Option(FITTED));
  PROCESSES[FITTED] = model;
  choose(FITTED);
  form.elements.n.value = Math.min(n, LONGEST_FITTED_PATH);
}

export { refresh as showSimulation };

export function startSimulate() {
  byId("process").append(...Object.keys(PROCESSES).map((name) => new Option(name)));
  choose("AR(1)");
  byId("process").oninput = ({ target }) => choose(target.value);
  byId("reseed").onclick = () => {
    form.elements.seed.value = Math.floor(Math.random() * 100_000);
    refresh();
  };
  form.oninput = refresh;
  form.onsubmit = (event) => event.preventDefault();
}
