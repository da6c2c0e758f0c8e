// The Analyse section: data in, a verdict and its evidence out.

import { Activity } from "../shared/activity.js";
import { hashOf, remember } from "../shared/address.js";
import { Problem, outcome } from "../shared/api.js";
import { byId } from "../shared/dom.js";
import { partition, searchOf, spelledAll } from "../shared/options.js";
import { Viewer } from "../shared/viewer.js";
import { findColumns } from "./columns.js";
import { startIntake } from "./intake.js";
import { READING_NAMES, showColumns, showReading, startReading } from "./reading.js";
import { ORIGIN_NAMES, fromAddress } from "./sources.js";
import { showNoVerdict, showVerdict } from "./verdict.js";
import { VIEWS } from "./views.js";

const NARROW = matchMedia("(max-width: 860px)");

const results = document.querySelector("#analyse .results");
const viewer = new Viewer(results, VIEWS, refresh, follow);
const activity = new Activity(results, analyse, follow);
let origin = null;
let source = null;
let reading = {}; // the options of the Series form
let awaited = null; // the state of an address whose file must be chosen again

const currentState = () => ({ ...origin.state, ...reading, ...viewer.state });

function refresh() {
  if (!origin) return;
  showReading(reading);
  remember("analyse", currentState(), origin.kept);
  activity.run();
}

function follow({ options, route }) {
  const [shared, own] = partition(spelledAll(options), READING_NAMES);
  reading = { ...reading, ...shared };
  viewer.choose(route, own);
  refresh();
}

/** The options that say which series of the source is meant. */
async function selectSeries(signal) {
  const table = { time_column: reading.time_column || source.timeColumn, sheet: reading.sheet };
  const { names, first } = await findColumns(source, table, signal);
  const isListed = !names || names.includes(reading.column);
  const column = isListed ? (reading.column ?? "") : first;
  showColumns(names, column);
  viewer.columns = names && names.filter((name) => name !== column);
  return { ...reading, ...table, column, aggregate: reading.step && reading.aggregate };
}

async function analyse(signal) {
  activity.say("Reading the data…");
  const isNew = !source;
  if (isNew) {
    const loaded = await origin.load(signal);
    signal.throwIfAborted();
    source = loaded;
  }
  const query = await selectSeries(signal);
  activity.say("Testing and fitting…");
  const diagnosis = await outcome({ route: "diagnose", query, source }, signal);
  const hasVerdict = !(diagnosis instanceof Problem);
  if (hasVerdict) showVerdict(source.title, diagnosis, follow);
  activity.say("Drawing…");
  // With the transforms that the verdict suggests, `fit` finds the verdict's own model.
  const fitted = hasVerdict && viewer.view.route === "fit" ? { transform: diagnosis.suggested_transform } : {};
  await viewer.show(source, { ...query, ...fitted }, signal);
  if (!hasVerdict) showNoVerdict(source.title, diagnosis, follow);
  if (isNew && NARROW.matches) results.scrollIntoView();
}

function setOrigin(chosen) {
  origin = chosen;
  source = null;
  viewer.clear();
  byId("example").value = origin?.state.example ?? "";
  byId("welcome").hidden = Boolean(origin);
  byId("verdict").hidden = true;
  byId("reading").hidden = true;
}

function restore(state) {
  const [, options] = partition(state, ORIGIN_NAMES);
  const [shared, own] = partition(options, READING_NAMES);
  reading = shared;
  viewer.state = own;
}

/** New data starts afresh, unless it is what the address was waiting for. */
function open(chosen, view = viewer.view.route) {
  const isAwaited = awaited && searchOf(partition(awaited, ORIGIN_NAMES)[0]) === searchOf(chosen.state);
  setOrigin(chosen);
  restore(isAwaited ? awaited : { view });
  awaited = null;
  if (byId("analyse").hidden) location.hash = hashOf("analyse", currentState());
  else refresh();
}

export function showAnalysis(state) {
  const [named] = partition(state, ORIGIN_NAMES);
  if (searchOf(named) !== searchOf(origin?.state ?? {})) setOrigin(fromAddress(state));
  awaited = !origin && (state.file || state.pasted) ? state : null;
  byId("reopen").hidden = !awaited;
  byId("reopen").textContent = state.file
    ? `Choose ${state.file} again to go on where you were. The page keeps no copy of a file.`
    : "Paste your data again to go on where you were. It is not part of the address.";
  if (origin?.kept) byId("paste").value = origin.kept;
  restore(state);
  if (origin) refresh();
  else activity.cancel();
}

startIntake(open);
startReading((options) => {
  reading = { ...reading, ...options };
  refresh();
});
