// A reply's rows as a table.

import { capitalized, element } from "./dom.js";

const MOST_ROWS = 500;
const PROSE_FROM = 40;
const LEFT_OUT = new Set(["log10_p_value", "p_value_kind", "alpha", "null_hypothesis", "period_seconds"]);
const BOUNDS = { at_most: "≤ ", at_least: "≥ " };

export function formatted(value) {
  if (value === null) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return String(value);
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e15)) return value.toExponential(2).replaceAll("-", "−");
  return (Number.isInteger(value) ? String(value) : size >= 1000 ? value.toFixed(1) : value.toPrecision(4)).replace(
    "-",
    "−",
  );
}

function heading(name) {
  const words = name.replaceAll("_", " ").replace("p value", "p-value").replace("ljung box", "Ljung-Box");
  const spelled = words.replace(/\b(p?acf|hac|adf|kpss|arch lm)\b/, (word) => word.toUpperCase());
  return /^(p-value|df|n)$/.test(spelled) ? spelled : capitalized(spelled);
}

function cell(row, name) {
  if (name === "test") return heading(row.test);
  if (name !== "p_value") return formatted(row[name]);
  return row.p_value === 0 ? "< 1e−300" : (BOUNDS[row.p_value_kind] ?? "") + formatted(row.p_value);
}

export function table(rows) {
  const names = Object.keys(rows[0]).filter((name) => !LEFT_OUT.has(name) && rows.some((row) => row[name] !== null));
  const kindOf = (name) => {
    if (rows.some((row) => typeof row[name] === "number")) return "number";
    return rows.some((row) => row[name]?.length > PROSE_FROM) ? "prose" : "";
  };
  const kinds = names.map(kindOf);
  const line = (tag, texts) =>
    element("tr", {}, ...texts.map((text, at) => element(tag, { className: kinds[at] }, text)));
  const lines = rows.slice(0, MOST_ROWS).map((row) =>
    line(
      "td",
      names.map((name) => cell(row, name)),
    ),
  );
  const made = element(
    "table",
    {},
    element("thead", {}, line("th", names.map(heading))),
    element("tbody", {}, ...lines),
  );
  if (rows.length > MOST_ROWS)
    made.createCaption().append(`The first ${MOST_ROWS} of ${rows.length} rows. The CSV has them all.`);
  return made;
}
