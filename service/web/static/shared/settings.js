// The options that belong to one view, and their controls.
//
// A field is {name, label, kind} and any of:
//   value      a function from the other columns to its default
//   fallback   what to send instead, if the service refuses that default
//   hint       what an empty count means, where that is not "auto"
//   choices    labels by value, for a choice
//   required   whether it must name a column

import { element, removable } from "./dom.js";
import { listOf, spelled } from "./options.js";
import { heading } from "./words.js";

const NO_COLUMNS = "[]"; // unlike an empty text, it stays in the address

function input(field, text, set, properties) {
  const control = element("input", { ...properties, value: text, onchange: () => set(control.value) });
  control.dataset.pointer = `/${field.name}`;
  return element("label", { className: "inline" }, field.label, control);
}

function select(field, text, set, choices) {
  const options = choices.map(([value, label]) => new Option(label, value, false, value === text));
  const control = element("select", { onchange: () => set(control.value) }, ...options);
  control.dataset.pointer = `/${field.name}`;
  return element("label", { className: "inline" }, field.label, control);
}

function checkboxes(field, text, set, columns) {
  const chosen = listOf(text);
  const boxes = columns.map((value) => element("input", { type: "checkbox", value, checked: chosen.includes(value) }));
  const labels = boxes.map((box) => element("label", { className: "inline" }, box, box.value));
  const onchange = () => set(spelled(boxes.filter((box) => box.checked).map((box) => box.value)) || NO_COLUMNS);
  const list = element("div", { className: "choices" }, ...labels);
  const group = element("fieldset", { onchange, hidden: !columns.length }, element("legend", {}, field.label), list);
  group.dataset.pointer = `/${field.name}`;
  return group;
}

function control(field, text, set, columns) {
  switch (field.kind) {
    case "count":
      return input(field, text, set, { type: "number", min: 0, placeholder: field.hint ?? "auto" });
    case "number":
      return input(field, text, set, { type: "number", step: "any" });
    case "choice":
      return select(field, text, set, Object.entries(field.choices));
  }
  if (!columns) return input(field, text, set, { placeholder: "Column name" });
  if (field.kind === "columns") return checkboxes(field, text, set, columns);
  const choices = columns.map((name) => [name, name]);
  return select(field, text, set, choices);
}

/** A field's text, held to the columns that there are. `columns` is null where they are not known. */
function settled(field, text, columns) {
  const usual = spelled(field.value?.(columns ?? []));
  if (text === undefined) return usual;
  if (columns && field.kind === "column") return columns.includes(text) ? text : usual;
  if (columns && field.kind === "columns") {
    const kept = spelled(listOf(text).filter((name) => columns.includes(name)));
    return kept || (text === NO_COLUMNS && !field.required ? "" : usual);
  }
  return text;
}

/** What a view sends: the options that were chosen, and the defaults of its other fields. */
export function withDefaults(fields, chosen, columns) {
  const own = fields.map((field) => [field.name, settled(field, chosen[field.name], columns)]);
  return { ...chosen, ...Object.fromEntries(own) };
}

/** A control for each field, and a chip for each option that advice has added. `set(name, text)` changes one. */
export function settingControls(fields, options, columns, set) {
  const controls = fields.map((field) => control(field, options[field.name], (text) => set(field.name, text), columns));
  const others = Object.keys(options).filter((name) => options[name] && !fields.some((field) => field.name === name));
  const chips = others.map((name) => removable(`${heading(name)}: ${options[name]}`, () => set(name, "")));
  return [...controls, ...chips];
}
