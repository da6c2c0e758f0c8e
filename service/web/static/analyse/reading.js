// The Series form: the options that every view shares. Each control names its option by a JSON pointer.

import { button, byId, element, removable } from "../shared/dom.js";
import { listOf, spelled } from "../shared/options.js";

const TRANSFORMS = {
  log: "The natural logarithm, for growth by percentages",
  diff: "The change from one step to the next",
  pct_change: "The change, as a share of the value before",
  rate: "A counter's increase for each second",
  detrend: "Take out a straight line",
  center: "Take out the mean",
  standardize: "Take out the mean, and divide by the standard deviation",
  abs: "The size, without the sign",
  square: "The square",
  "diff:k": "The change over k steps, such as a season",
  "rolling_sum:k": "The sum of the last k values",
};

const form = byId("reading");
const controls = [...form.querySelectorAll(":is(input, select)[data-pointer]")];
const nameOf = (control) => control.dataset.pointer.slice(1);
let onChange = null;
let transforms = [];

export const READING_NAMES = ["transform", ...controls.map(nameOf)];

function transformChip(step, at) {
  const remove = () => {
    onChange({ transform: spelled(transforms.toSpliced(at, 1)) });
    byId("transforms").firstChild.focus();
  };
  return element("li", {}, removable(`${at + 1}. ${step}`, remove, step));
}

function addTransform(step) {
  if (step.endsWith(":k") && !byId("span").reportValidity()) return;
  onChange({ transform: spelled([...transforms, step.replace(":k", `:${byId("span").valueAsNumber}`)]) });
}

export function showReading(options) {
  for (const control of controls) {
    const text = options[nameOf(control)] ?? "";
    control.value = text;
    if (text && control.closest("details")) control.closest("details").open = true;
  }
  transforms = listOf(options.transform);
  byId("applied").replaceChildren(...transforms.map(transformChip));
}

/** Offer the columns that `findColumns` gave. */
export function showColumns(names, chosen) {
  byId("column").replaceChildren(...(names ?? []).map((name) => new Option(name, name)));
  byId("column").value = chosen;
  byId("column-choice").hidden = !names?.length;
  byId("column-entry").hidden = names !== null;
  form.hidden = false;
}

/** `changed(options)` is called with the options that the reader has just changed. */
export function startReading(changed) {
  onChange = changed;
  const adder = ([step, title]) => button(step, () => addTransform(step), { title, ariaLabel: `Add ${step}` });
  byId("transforms").append(...Object.entries(TRANSFORMS).map(adder));
  form.onsubmit = (event) => event.preventDefault();
  form.onchange = ({ target }) => {
    if (target.dataset.pointer) onChange({ [nameOf(target)]: target.value });
  };
}
