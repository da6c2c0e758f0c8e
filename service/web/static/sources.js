// Where the data comes from: a file, pasted text or an example.

import { Problem, address, curl, fetched, inline, quoted, send } from "./api.js";

const LONGEST_INLINE = 2000;
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const MISSING = /^(na|nan|null)$/i;
const GARCH = { type: "garch", omega: 0.05, alpha: 0.15, beta: 0.8 };

export const EXAMPLES = [
  {
    title: "Monthly orders",
    about: "A made-up shop's table, with dates, growth and a yearly season.",
    sketch: "orders",
    path: "static/shop.csv",
  },
  {
    title: "A cycle in noise",
    about: "An AR(2) process that swings about every twelve steps.",
    sketch: "cycle",
    simulation: { model: { ar: [1.5, -0.75] }, n: 300, seed: 1 },
  },
  {
    title: "Random walk",
    about: "It seems to have trends, and has none. Try diff on it.",
    sketch: "walk",
    simulation: { model: { d: 1 }, n: 500, seed: 1 },
  },
  {
    title: "Returns",
    about: "Uncorrelated, yet calm and stormy spells cluster.",
    sketch: "returns",
    simulation: { model: { noise: GARCH }, n: 1000, seed: 9 },
  },
  {
    title: "Short memory",
    about: "An MA(2) process, which forgets each shock after two steps.",
    sketch: "memory",
    simulation: { model: { ma: [0.8, 0.5] }, n: 400, seed: 1 },
  },
  {
    title: "White noise",
    about: "Nothing to find, to show what that looks like.",
    sketch: "noise",
    simulation: { n: 300, seed: 1 },
  },
];

export function fromFile(file) {
  if (!file.size) throw new Problem("That file is empty. Choose one with numbers in it.");
  const path = file.name === "-" ? "./-" : file.name; // to curl, a bare dash is standard input
  return { title: file.name, body: file, argument: `--data-binary ${quoted(`@${path}`)}` };
}

/** One line of numbers as a JSON array. Anything else is for the service to read as a table. */
function asArray(text) {
  const items = text
    .split(/[,;]/.test(text) ? /\s*[,;]\s*/ : /\s+/)
    .filter((item, at, all) => item || at < all.length - 1);
  const isValue = (item) => MISSING.test(item) || (NUMBER.test(item) && Number.isFinite(Number(item)));
  return !text.includes("\n") && items.every(isValue) ? JSON.stringify(items.map(Number)) : null;
}

export function fromText(text) {
  const array = asArray(text.trim());
  const body = array ?? text;
  // A terminal would act on a tab or another control character, so such text goes through a file.
  const short = body.length <= LONGEST_INLINE && !/[^\n\P{Cc}]/u.test(body);
  const file = short ? null : new File([body], "pasted.txt");
  return { ...(file ? fromFile(file) : inline(body)), title: "Pasted data", unsaved: file, isArray: Boolean(array) };
}

export async function fromExample({ title, path, simulation }, signal) {
  const source = { title, argument: "--data-binary @-" };
  if (path) {
    const reply = await fetched(address(path), { signal });
    if (!reply.ok) throw new Problem("The example could not be loaded. Try again in a moment.");
    return { ...source, body: await reply.text(), pipe: () => `curl -sS ${quoted(address(path))}` };
  }
  const request = { route: "simulate", query: { format: "csv" }, source: inline(JSON.stringify(simulation)) };
  return { ...source, timeColumn: "t", body: await (await send(request, signal)).text(), pipe: () => curl(request) };
}
