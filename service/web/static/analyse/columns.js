// Which series a source holds, and which to show first.

import { Problem, outcome } from "../shared/api.js";

const LIKELY_COLUMN = /^(value|close)$/i;

/** {names, first}. `names` is null where there are several that cannot be listed. `first` is the one to start with. */
export async function findColumns(source, reading, signal) {
  // A batch has a row for each series. An ACF is quick, and has a problem with a column that is constant.
  const query = { ...reading, lags: 1 };
  const rows = await outcome({ route: "batch/acf", query: { ...query, format: "rows" }, source }, signal);
  if (rows instanceof Problem) {
    const { pointer } = await outcome({ route: "acf", query, source }, signal);
    return { names: pointer === "/column" ? null : [], first: "" };
  }
  if (rows.length < 2) return { names: [], first: "" };
  const names = rows.map((row) => row.name);
  const varying = rows.filter((row) => !row.problem).map((row) => row.name);
  return { names, first: varying.find((name) => LIKELY_COLUMN.test(name)) ?? varying[0] ?? names[0] };
}
