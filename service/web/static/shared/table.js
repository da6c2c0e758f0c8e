// A reply's rows, and its tests, as tables.

import { element } from "./dom.js";
import { figure, probability } from "./numbers.js";
import { heading } from "./words.js";

const MOST_ROWS = 500;
const PROSE_FROM = 40; // characters
const LEFT_OUT = new Set([
  "log10_p_value",
  "p_value_kind",
  "alpha",
  "null_hypothesis",
  "period_seconds",
  "asymptotic_p_value",
]);
const LEVELS = new Set(["mean", "lower", "upper", "value", "expected", "estimate"]);
const NAMES = new Set(["test", "kind"]);
const BOUNDS = { at_most: "≤ ", at_least: "≥ " };

/** The least difference between levels that a row speaks of. */
function spreadOf(row) {
  const spreads = [row.upper - row.lower, row.value - row.expected, row.std_error, Math.sqrt(row.variance)];
  return Math.abs(spreads.find(Boolean) ?? 0);
}

function cell(row, name) {
  const value = row[name] ?? null;
  if (value === null) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return NAMES.has(name) ? heading(value) : String(value);
  if (name.endsWith("p_value")) return (BOUNDS[row.p_value_kind] ?? "") + probability(value);
  return figure(value, LEVELS.has(name) ? spreadOf(row) : 0);
}

function classOf(rows, name) {
  if (rows.some((row) => typeof row[name] === "number")) return "number";
  return rows.some((row) => row[name]?.length > PROSE_FROM) ? "prose" : "";
}

export function table(title, rows) {
  const isShown = (name) =>
    !LEFT_OUT.has(name) && rows.some((row) => row[name] != null && typeof row[name] !== "object");
  const names = Object.keys(rows[0]).filter(isShown);
  const classes = names.map((name) => classOf(rows, name));
  const line = (tag, text) =>
    element("tr", {}, ...names.map((name, at) => element(tag, { className: classes[at] }, text(name))));
  const lines = rows.slice(0, MOST_ROWS).map((row) => line("td", (name) => cell(row, name)));
  const made = element("table", {}, element("thead", {}, line("th", heading)), element("tbody", {}, ...lines));
  const caption = rows.length > MOST_ROWS ? `${title}: the first ${MOST_ROWS} of ${rows.length} rows` : title;
  const scroller = element("div", { className: "table", tabIndex: 0, role: "region", ariaLabel: title }, made);
  return element("div", {}, element("h3", {}, caption), scroller);
}

function testRows(name, test) {
  if (test?.statistic === undefined) return [];
  const { statistic, df, p_value, p_value_kind, conclusion } = test;
  const own = { test: name, statistic, df, p_value, p_value_kind, conclusion };
  return [own, ...testRows(`${name}, robust`, test.robust)];
}

/** A row for each test in a reply, and for its robust twin. `name` is for a reply that is a test itself. */
export function testsOf(reply, name) {
  const members = Object.entries(reply).filter(([member]) => member !== "robust");
  return [...testRows(name, reply), ...members.flatMap(([member, test]) => testRows(member, test))];
}
