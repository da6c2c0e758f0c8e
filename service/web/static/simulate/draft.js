// The request that the form edits. A draft has every part, even those that are empty or do not apply just now.

import { NOISES } from "./presets.js";

const DEFAULTS = { n: 300, paths: 1, seed: 1 };
const MODEL_LISTS = ["ar", "ma", "cycles", "steps", "ramps", "spikes"];

const list = (value) => (Array.isArray(value) ? value.filter((item) => item !== null) : []);
const isEmpty = (value) => value === undefined || value.length === 0;
const filled = (object) => Object.fromEntries(Object.entries(object).filter(([, value]) => !isEmpty(value)));

const withoutNulls = (value) => JSON.parse(JSON.stringify(value, (_, part) => part ?? undefined));

export function draftOf(request) {
  const { model = {}, shocks, ...numbers } = withoutNulls(request);
  const lists = Object.fromEntries(MODEL_LISTS.map((name) => [name, list(model[name])]));
  const seasonal = { period: 12, ...model.seasonal, ar: list(model.seasonal?.ar), ma: list(model.seasonal?.ma) };
  const whole = { ...model, ...lists, seasonal, noise: { type: "gaussian", ...model.noise } };
  foldSigmaIntoOmega(whole);
  return { ...DEFAULTS, ...numbers, shocks: list(shocks), model: whole };
}

/** With `sigma` beside it, GARCH's omega would do nothing. So omega takes over the size of the noise. */
function foldSigmaIntoOmega(model) {
  const { noise, sigma } = model;
  const omega = sigma ** 2 * (1 - noise.alpha - noise.beta);
  if (noise.type !== "garch" || !(omega > 1e-300 && omega < 1e300)) return;
  noise.omega = Number(omega.toPrecision(12));
  delete model.sigma;
}

export const isIntegrated = (model) => model.d > 0 || model.seasonal?.d > 0;

/** What is sent: the parts that apply and are filled in. Without a seed, each download would be another path. */
export function requestOf(draft) {
  const { mean, slope, drift, seasonal, noise, d, log, ...rest } = draft.model;
  const isSeasonal = seasonal.d || seasonal.ar.length || seasonal.ma.length;
  const model = filled({
    ...rest,
    d: d || undefined,
    seasonal: isSeasonal ? filled(seasonal) : undefined,
    ...(isIntegrated(draft.model) ? { drift } : { mean, slope }),
    noise: noise.type === "gaussian" ? undefined : filled(noise),
    log: log || undefined,
  });
  return structuredClone({ model, ...DEFAULTS, ...filled({ ...draft, model }) });
}

export function valueAt(draft, pointer) {
  const steps = pointer.split("/").slice(1);
  return steps.reduce((part, step) => part?.[step], draft);
}

/** Change one value, and whatever depends on it. */
export function setValue(draft, pointer, value) {
  const { model } = draft;
  const before = startNeeds(model);
  const last = pointer.lastIndexOf("/");
  valueAt(draft, pointer.slice(0, last))[pointer.slice(last + 1)] = value;
  if (pointer === "/model/noise/type") {
    model.noise = { type: value, ...NOISES[value] };
    foldSigmaIntoOmega(model);
  }
  if (pointer === "/model/noise/omega") delete model.sigma;
  if (startNeeds(model) !== before) delete model.start;
}

/** Starting values hold only for the differences and the scale that they came with. */
const startNeeds = ({ d, seasonal, log }) => [d || 0, seasonal.d ? seasonal.d * seasonal.period : 0, !log].join();
