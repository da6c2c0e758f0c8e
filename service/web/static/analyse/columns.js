// Which series a source holds, and which to show first.

import { json } from "../shared/api.js";

const LIKELY_COLUMN = /^(value|close)$/i;

/** {names, first}. `names` is null where a table is too large to list. An empty `first` leaves it to the service. */
export async function findColumns(source, reading, signal) {
  // A batch has a row for each series. An ACF is quick, and has a problem with a column that is constant.
  const request = { route: "batch/acf", query: { ...reading, lags: 1, format: "rows" }, source };
  const rows = await json(request, signal).catch((error) => {
    if (!error.isFinal) throw error;
    return null;
  });
  if (!rows) return { names: null, first: "" };
  if (rows.length < 2) return { names: [], first: "" };
  const names = rows.map((row) => row.name);
  const varying = rows.filter((row) => !row.problem).map((row) => row.name);
  return { names, first: varying.find((name) => LIKELY_COLUMN.test(name)) ?? varying[0] ?? names[0] };
}
