// The service's words, for someone who fills in a form and writes no query string.

import { button, capitalized } from "./dom.js";

const FIELD_PATH = /^[a-z_]+(\.\w+|\[\d+\])*(:|(?= should | is ))/;
const SETTING_NAME = /(?<=limit) [a-z]+(_[a-z]+)+|,? or raise LAGWISE_\w+/g;
const FOR_THE_TERMINAL = /(?<=\.) (curl |To send a file with curl|Send \{).*/s;
const SPELLINGS = {
  "p value": "p-value",
  "std error": "standard error",
  "ljung box": "Ljung-Box",
  "box pierce": "Box-Pierce",
  "durbin watson": "Durbin-Watson",
  "breusch godfrey": "Breusch-Godfrey",
  "engle granger": "Engle-Granger",
  "mcleod li": "McLeod-Li",
  "arch lm": "ARCH-LM",
};
const ACRONYMS = /\b(p?acf|ccf|hac|adf|kpss|mase|rmse|aicc?|bic)\b/g;

/** A field's name as a heading. */
export function heading(name) {
  let words = name.replaceAll("_", " ");
  for (const [lower, spelling] of Object.entries(SPELLINGS)) words = words.replace(lower, spelling);
  words = words.replace(ACRONYMS, (word) => word.toUpperCase());
  return /^(p-value|df|n|t)$/.test(words) ? words : capitalized(words);
}

/** A message without what it says of curl and the server's settings, or its advice, which the page makes a button. */
export function plain(message, advice) {
  const start = advice ? message.lastIndexOf(` ${advice.action}`) : -1;
  const text = start < 0 ? message : message.slice(0, start);
  return text
    .replace(SETTING_NAME, "")
    .replace(FOR_THE_TERMINAL, "")
    .replace(/^The body\b/, "The data");
}

export const adviceButtons = (advice, follow) => (advice ? [button(advice.action, () => follow(advice))] : []);

/** The control on show that fills in the value at a JSON pointer, or the nearest group of controls around it. */
export function controlAt(root, pointer = "") {
  const controls = [...root.querySelectorAll("[data-pointer]")].filter((control) => !control.closest("[hidden]"));
  const around = controls.filter((control) => `${pointer}/`.startsWith(`${control.dataset.pointer}/`));
  return around.toSorted((one, other) => other.dataset.pointer.length - one.dataset.pointer.length)[0];
}

function labelOf(control) {
  return control.ariaLabel ?? (control.labels?.[0] ?? control.querySelector("legend")).firstChild.textContent.trim();
}

/** A refusal in the page's terms. `control` is the field that it is about, if any. */
export function explained(problem, control) {
  const text = plain(problem.message, problem.advice);
  if (!FIELD_PATH.test(text)) return control ? `${labelOf(control)}: ${text}` : text;
  const [path, , joint] = FIELD_PATH.exec(text);
  const rest = text.slice(path.length);
  if (control) return labelOf(control) + joint + rest;
  return joint ? capitalized(rest.trim()) : text;
}
