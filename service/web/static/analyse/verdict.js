// The card that says what kind of process a series is.

import { hashOf } from "../shared/address.js";
import { button, byId, capitalized } from "../shared/dom.js";
import { adviceButtons, explained, plain } from "../shared/words.js";

const LONGEST_FITTED_PATH = 5000;

function show({ eyebrow, name, summary, buttons }) {
  byId("verdict-source").textContent = eyebrow;
  byId("verdict-name").textContent = name;
  byId("verdict-summary").textContent = summary;
  byId("verdict-actions").replaceChildren(...buttons);
  byId("verdict").classList.remove("stale");
  byId("verdict").hidden = false;
}

function simulateButton({ model, data }) {
  const request = JSON.stringify({ model, n: Math.min(data.n + data.n_missing, LONGEST_FITTED_PATH) });
  const go = () => (location.hash = hashOf("simulate", { request }));
  return button("Simulate this model", go, { className: "primary" });
}

export function showVerdict(title, diagnosis, follow) {
  const { data, advice, model } = diagnosis;
  const parts = [title, data.column, data.transform.join(", "), `${data.n.toLocaleString("en")} values`];
  show({
    eyebrow: parts.filter(Boolean).join(" · "),
    name: capitalized(diagnosis.headline),
    summary: plain(diagnosis.summary, advice),
    buttons: [...adviceButtons(advice, follow), ...(model ? [simulateButton(diagnosis)] : [])],
  });
}

/** For a series that has no diagnosis, but has the view on show. */
export function showNoVerdict(title, problem, follow) {
  const buttons = adviceButtons(problem.advice, follow);
  show({ eyebrow: title, name: "No verdict", summary: explained(problem), buttons });
}
