// The service's words, for someone who fills in a form and writes no query string.

import { button, capitalized } from "./dom.js";

const FIELD_PATH = /^[a-z_]+(\.\w+|\[\d+\])*(:|(?= should | is ))/;
const SETTING_NAME = /(?<=limit) [a-z]+(_[a-z]+)+|,? or raise LAGWISE_\w+/g;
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
  for (const [plain, spelling] of Object.entries(SPELLINGS)) words = words.replace(plain, spelling);
  words = words.replace(ACRONYMS, (word) => word.toUpperCase());
  return /^(p-value|df|n|t)$/.test(words) ? words : capitalized(words);
}

/** A message without its last sentence, if that is advice, which the page makes a button. */
export function withoutAdvice(message, advice) {
  const start = advice ? message.lastIndexOf(` ${advice.action}`) : -1;
  return start < 0 ? message : message.slice(0, start);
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
  const text = withoutAdvice(problem.message, problem.advice).replace(SETTING_NAME, "");
  if (!FIELD_PATH.test(text)) return control ? `${labelOf(control)}: ${text}` : text;
  const [path, , joint] = FIELD_PATH.exec(text);
  const rest = text.slice(path.length);
  if (control) return labelOf(control) + joint + rest;
  return joint ? capitalized(rest.trim()) : text;
}
