// The form that shows a draft. Each control names its place in the draft by a JSON pointer, as refusals do.

import { button, byId, element } from "../shared/dom.js";
import { isIntegrated, setValue, valueAt } from "./draft.js";

const SLIDER = { type: "range", min: -2, max: 2, step: 0.01 };
const middle = (draft) => Math.ceil((draft.n || 2) / 2);
// For each kind of list item: its fields' labels by pointer, and a new one that will show on the plot.
const ITEMS = {
  Cycle: {
    fields: { period: "period", "cos/0": "cosine", "sin/0": "sine" },
    fresh: () => ({ period: 24, cos: [2], sin: [0] }),
  },
  Shock: { fields: { t: "time", size: "size" }, fresh: (draft) => ({ t: middle(draft), size: 10 }) },
  Spike: { fields: { t: "time", size: "size" }, fresh: (draft) => ({ t: middle(draft), size: 10 }) },
  "Level shift": { fields: { t: "time", size: "size" }, fresh: (draft) => ({ t: middle(draft), size: 5 }) },
  "Trend break": { fields: { t: "time", slope: "slope" }, fresh: (draft) => ({ t: middle(draft), slope: 0.1 }) },
};

const form = byId("model");
let draft = null;
let onChange = null;

function control(pointer, properties) {
  const made = element("input", { type: "number", step: "any", ...properties });
  made.dataset.pointer = pointer;
  return made;
}

function coefficientRow(pointer, name) {
  const slider = control(pointer, { ...SLIDER, ariaLabel: name });
  const exact = control(pointer, { ariaLabel: `${name}, exact value` });
  slider.dataset.empty = exact.dataset.empty = 0;
  return element("div", { className: "term" }, element("span", {}, name), slider, exact);
}

function itemRow(pointer, name, { fields }) {
  const labelled = Object.entries(fields).map(([field, label]) => {
    const input = control(`${pointer}/${field}`, { ariaLabel: `${name} ${label}` });
    if (field.includes("/")) input.dataset.empty = 0;
    return element("label", {}, label, input);
  });
  const { cos = [], sin = [] } = valueAt(draft, pointer);
  const harmonics = Math.max(cos.length, sin.length);
  const more = harmonics > 1 ? [element("p", { className: "hint" }, `The first of ${harmonics} harmonics`)] : [];
  return element("div", { className: "fields" }, ...labelled, ...more);
}

function showList(group) {
  const { pointer, item } = group.dataset;
  const row = ITEMS[item] ? itemRow : coefficientRow;
  const rows = valueAt(draft, pointer).map((_, at) => row(`${pointer}/${at}`, `${item} ${at + 1}`, ITEMS[item]));
  group.querySelector(".rows").replaceChildren(...rows);
}

function addListButtons(group) {
  const { pointer, item } = group.dataset;
  const edit = (action) => {
    const items = valueAt(draft, pointer);
    action(items);
    showList(group);
    showValues();
    if (!items.length) add.focus(); // Remove has just gone
    onChange();
  };
  const grow = () => edit((items) => items.push(ITEMS[item]?.fresh(draft) ?? 0));
  const add = button("Add", grow, { ariaLabel: `Add ${item}` });
  const remove = button("Remove", () => edit((items) => items.pop()), { ariaLabel: `Remove ${item}` });
  group.append(element("div", { className: "rows" }), element("div", { className: "chips" }, add, remove));
}

function applies({ dataset }) {
  const { model } = draft;
  if (dataset.noise) return dataset.noise.split(" ").includes(model.noise.type);
  return {
    integrated: isIntegrated(model),
    level: !isIntegrated(model),
    start: Boolean(model.start),
    sigma: model.noise.type !== "garch" || model.sigma !== undefined,
  }[dataset.with];
}

/** The control being `edited` is left alone, or half-typed numbers would be undone. */
function showValues(edited) {
  for (const input of form.querySelectorAll(":is(input, select)[data-pointer]")) {
    const value = valueAt(draft, input.dataset.pointer);
    if (input.type === "checkbox") input.checked = Boolean(value);
    else if (input !== edited) input.value = value ?? "";
  }
  for (const part of form.querySelectorAll("[data-with], [data-noise]")) part.hidden = !applies(part);
}

function valueOf(input) {
  if (input.type === "checkbox") return input.checked;
  if (input.tagName === "SELECT") return input.value;
  if (input.value) return input.valueAsNumber;
  return input.dataset.empty && Number(input.dataset.empty);
}

export function change(pointer, value, edited) {
  setValue(draft, pointer, value);
  showValues(edited);
  onChange();
}

/** Show a draft, which the form then edits in place. */
export function showDraft(shown) {
  draft = shown;
  for (const group of form.querySelectorAll("[data-item]")) showList(group);
  showValues();
  for (const details of form.querySelectorAll("details")) {
    details.open ||= Boolean(
      details.querySelector(".rows > *") || (details.id === "seasons" && draft.model.seasonal.d),
    );
  }
}

export function startForm(changed) {
  onChange = changed;
  for (const group of form.querySelectorAll("[data-item]")) addListButtons(group);
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = ({ target }) => {
    if (target.dataset.pointer) change(target.dataset.pointer, valueOf(target), target);
  };
}
