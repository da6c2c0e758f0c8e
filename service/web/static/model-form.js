// The form that holds a model, and the same model as the API writes it.

import { button, byId, element } from "./dom.js";

const NOISE_PARAMETERS = { student_t: ["df"], binary: ["p"], garch: ["omega", "alpha", "beta"] };
const OWN_NUMBERS = ["d", "mean", "slope", "drift", "sigma"];
const SLIDER_REACH = 2;

export const form = byId("model");

const changed = () => form.dispatchEvent(new Event("input"));

const coefficients = (kind) =>
  [...byId(kind).querySelectorAll("[type=number]")].map((input) => input.valueAsNumber || 0);

function term(kind, value, at) {
  const name = `${kind.toUpperCase()} ${at + 1}`;
  const range = { type: "range", min: -SLIDER_REACH, max: SLIDER_REACH, step: 0.01 };
  const slider = element("input", { ...range, value, ariaLabel: name });
  const number = element("input", { type: "number", step: "any", value, ariaLabel: `${name}, exact value` });
  slider.oninput = () => (number.value = slider.value);
  number.oninput = () => (slider.value = number.value);
  return element("div", { className: "term" }, element("span", {}, name), slider, number);
}

function setCoefficients(kind, values) {
  for (const old of byId(kind).querySelectorAll(".term")) old.remove();
  byId(kind).lastChild.before(...values.map((value, at) => term(kind, value, at)));
}

for (const kind of ["ar", "ma"]) {
  const resize = (text, ariaLabel, change) => {
    const onclick = () => {
      setCoefficients(kind, change(coefficients(kind)));
      changed();
    };
    return button(text, onclick, { ariaLabel });
  };
  const add = resize("Add", `Add an ${kind.toUpperCase()} term`, (values) => [...values, 0]);
  const remove = resize("Remove", `Remove an ${kind.toUpperCase()} term`, (values) => values.slice(0, -1));
  byId(kind).append(element("div", { className: "chips" }, add, remove));
}

/** The named fields that are on show and filled in. */
export function numbers(names) {
  const inputs = names.map((name) => form.elements[name]).filter((input) => input.value && !input.parentNode.hidden);
  return Object.fromEntries(inputs.map((input) => [input.name, input.valueAsNumber]));
}

/** Show only the fields that this kind of model has. */
export function showFields() {
  const show = (name, shown) => (form.elements[name].parentNode.hidden = !shown);
  const integrated = form.elements.d.valueAsNumber > 0;
  show("mean", !integrated);
  show("slope", !integrated);
  show("drift", integrated);
  for (const [type, names] of Object.entries(NOISE_PARAMETERS)) {
    for (const name of names) show(name, type === form.elements.type.value);
  }
}

export function readModel() {
  const type = form.elements.type.value;
  const terms = ["ar", "ma"].map((kind) => [kind, coefficients(kind)]).filter(([, values]) => values.length);
  const noise = type === "gaussian" ? {} : { noise: { type, ...numbers(NOISE_PARAMETERS[type] ?? []) } };
  return { ...Object.fromEntries(terms), ...numbers(OWN_NUMBERS), ...noise };
}

export function writeModel(model) {
  setCoefficients("ar", model.ar ?? []);
  setCoefficients("ma", model.ma ?? []);
  for (const name of OWN_NUMBERS) form.elements[name].value = model[name] || "";
  for (const [name, value] of Object.entries({ type: "gaussian", ...model.noise })) form.elements[name].value = value;
}
