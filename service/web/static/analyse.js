// The Analyse section: data in, a verdict and its evidence out.

import { json } from "./api.js";
import { button, byId, capitalized, element } from "./dom.js";
import { EXAMPLES, fromExample, fromFile, fromText } from "./sources.js";
import { Viewer } from "./viewer.js";

const LAGS = { name: "lags", label: "Lags" };
const HORIZON = { name: "horizon", label: "Steps ahead", value: 20 };
const VIEWS = [
  { route: "diagnose", title: "Evidence", cropped: true }, // its heading is the verdict, which is already on show
  { route: "transform", title: "Series", plotOnly: true },
  { route: "acf", title: "ACF", setting: LAGS },
  { route: "ljung-box", title: "Ljung-Box", setting: LAGS },
  { route: "stationarity", title: "Stationarity" },
  { route: "volatility", title: "Volatility", setting: LAGS },
  { route: "spectrum", title: "Spectrum" },
  { route: "regression", title: "Trend", query: { trend: "linear" } },
  {
    route: "fit",
    title: "Forecast",
    setting: HORIZON,
    plotQuery: { include_residuals: true },
    tables: ["rows", "forecast"],
  },
];
const TRANSFORMS = [
  "log",
  "diff",
  "pct_change",
  "detrend",
  "center",
  "standardize",
  "abs",
  "square",
  "diff:k",
  "rolling_sum:k",
];
const LIKELY_COLUMN = /^(value|close)$/i;

const results = document.querySelector("#analyse .results");
const viewer = new Viewer(results, VIEWS, refresh);
let load = null; // gives the source that was chosen last
let source = null;
let columnsKnown = false;
let transforms = [];
let diagnosis = null;

const reading = () => ({ time_column: byId("time-column").value || source.timeColumn, sheet: byId("sheet").value });

function columnName() {
  if (byId("column-choice").hidden) return byId("column-entry").hidden ? null : byId("column-name").value;
  return byId("column").value;
}

/** A batch has a row for each series in a table. Where a table is too large for one, the name is typed instead. */
async function listColumns(signal) {
  const request = { route: "batch/transform", query: { ...reading(), format: "rows" }, source };
  const rows = source.isArray
    ? []
    : await json(request, signal).catch((error) => {
        if (!error.status) throw error;
        return null;
      });
  const usable = (rows ?? []).filter((row) => !row.problem).map((row) => row.name);
  const before = byId("column").value;
  const chosen = usable.includes(before) ? before : (usable.find((name) => LIKELY_COLUMN.test(name)) ?? usable[0]);
  byId("column").replaceChildren(...(rows ?? []).map(({ name }) => new Option(name, name, false, name === chosen)));
  byId("column-choice").hidden = !(rows?.length > 1);
  byId("column-entry").hidden = rows !== null;
  columnsKnown = true;
}

function showVerdict() {
  byId("verdict").hidden = !diagnosis;
  if (!diagnosis) return;
  const { data, summary, model, suggested_transform: suggested } = diagnosis;
  const parts = [source.title, data.column, data.transform.join(", "), `${data.n.toLocaleString("en")} values`];
  byId("verdict-source").textContent = parts.filter(Boolean).join(" · ");
  byId("verdict-name").textContent = capitalized(diagnosis.headline);
  byId("verdict-summary").textContent = summary;
  byId("simulate-verdict").hidden = !model;
  const more = suggested.slice(data.transform.length);
  Object.assign(byId("suggestion"), { hidden: !more.length, textContent: `Apply ${more.join(", ")}` });
}

async function analyse(signal) {
  const { activity } = viewer;
  activity.say("Reading the data…");
  const fresh = !source;
  if (fresh) {
    const loaded = await load(signal);
    signal.throwIfAborted();
    source = loaded;
  }
  if (!columnsKnown) await listColumns(signal);
  byId("reading").hidden = false;
  const query = { column: columnName(), ...reading(), transform: transforms, missing: byId("missing").value };
  activity.say("Testing and fitting…");
  try {
    diagnosis = await json({ route: "diagnose", query, source }, signal);
  } catch (error) {
    if (signal.aborted) throw error;
    diagnosis = null;
    showVerdict();
    if (!error.status) throw error;
    activity.report(error.message); // a series too short to diagnose still has other views
  }
  showVerdict();
  await viewer.show(source, query, signal).finally(() => {
    if (fresh && matchMedia("(max-width: 860px)").matches) results.scrollIntoView();
  });
}

function refresh() {
  if (load) viewer.activity.run(analyse);
}

function open(loader, example = "") {
  [load, source, diagnosis, columnsKnown] = [loader, null, null, false];
  byId("example").value = example;
  byId("reading").reset();
  byId("column").replaceChildren();
  byId("welcome").hidden = true;
  viewer.hide();
  showVerdict();
  setTransforms([]);
}

function setTransforms(steps) {
  transforms = steps;
  const chips = steps.map((step, at) => {
    const remove = () => {
      setTransforms(steps.toSpliced(at, 1));
      byId("transforms").firstChild.focus();
    };
    return element("li", {}, button(`${at + 1}. ${step} ×`, remove, { ariaLabel: `Remove ${step}` }));
  });
  byId("applied").replaceChildren(...chips);
  refresh();
}

function addTransform(step) {
  if (step.endsWith(":k") && !byId("span").reportValidity()) return;
  setTransforms([...transforms, step.replace(":k", `:${byId("span").valueAsNumber}`)]);
}

function openFile(file) {
  if (!file) return;
  location.hash = "analyse";
  open(() => fromFile(file));
}

function listenForFiles() {
  byId("file").onchange = ({ target }) => {
    openFile(target.files[0]);
    target.value = ""; // so that choosing the same file again reads it again
  };
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
      if (type === "drop") openFile(event.dataTransfer.files[0]);
    });
  }
}

/** `onModel(model, n)` is called when the reader asks to simulate the model of the verdict. */
export function startAnalyse(onModel) {
  const openExample = (at) => open((signal) => fromExample(EXAMPLES[at], signal), at);
  EXAMPLES.forEach(({ title, about, sketch }, at) => {
    const card = button(element("strong", {}, title), () => {
      openExample(at);
      results.focus({ preventScroll: true }); // the card itself has just gone
    });
    card.prepend(element("img", { src: `static/sketches.svg#${sketch}`, alt: "" }));
    card.append(element("span", {}, about));
    byId("gallery").append(card);
    byId("example").add(new Option(title, at));
  });
  results.tabIndex = -1;
  byId("example").onchange = ({ target }) => openExample(target.value);
  byId("paste-form").onsubmit = (event) => {
    event.preventDefault();
    const text = byId("paste").value;
    open(() => fromText(text));
  };
  listenForFiles();

  const adders = TRANSFORMS.map((step) => button(step, () => addTransform(step), { ariaLabel: `Add ${step}` }));
  byId("transforms").append(...adders);
  byId("reading").onsubmit = (event) => event.preventDefault();
  byId("reading").onchange = ({ target }) => {
    if (target.id === "time-column" || target.id === "sheet") columnsKnown = false;
    if (target.id !== "span") refresh();
  };
  byId("suggestion").onclick = () => {
    setTransforms(diagnosis.suggested_transform);
    results.focus({ preventScroll: true });
  };
  byId("simulate-verdict").onclick = () => onModel(diagnosis.model, diagnosis.data.n);
}
