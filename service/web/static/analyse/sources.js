// Where the data comes from: a file, pasted text, an example or a simulation. Only the service ever reads it.
//
// An origin is {state, load, kept}: how the address names it, a function that gives its source, and any text that
// should outlive a reload.

import { Problem, address, curl, fetched, inline, quoted, send } from "../shared/api.js";
import { EXAMPLES } from "./examples.js";

const LONGEST_INLINE = 2000; // characters in a command
const LONGEST_KEPT = 1_000_000;
const PIPED = "--data-binary @-";

function fileSource(file) {
  if (!file.size) throw new Problem("That file is empty. Choose one with numbers in it.", { status: 400 });
  const path = file.name === "-" ? "./-" : file.name; // to curl, a bare dash is standard input
  return { title: file.name, body: file, argument: `--data-binary ${quoted(`@${path}`)}` };
}

function textSource(text) {
  // A terminal would act on a tab or another control character, so such text goes through a file.
  const fitsCommand = text.length <= LONGEST_INLINE && !/[^\n\P{Cc}]/u.test(text);
  if (fitsCommand) return { ...inline(text), title: "Pasted data" };
  const file = new File([text], "pasted.txt");
  return { ...fileSource(file), title: "Pasted data", unsaved: file };
}

async function servedSource(title, path, signal) {
  const reply = await fetched(address(path), { signal });
  if (!reply.ok) throw new Problem("The example could not be loaded. Try again in a moment.");
  return { title, body: await reply.text(), argument: PIPED, pipe: () => `curl -sS ${quoted(address(path))}` };
}

async function simulatedSource(title, body, signal) {
  const request = { route: "simulate", query: { format: "csv" }, source: inline(body) };
  const reply = await send(request, signal);
  return { title, body: await reply.text(), argument: PIPED, pipe: () => curl(request), timeColumn: "t" };
}

export const fromFile = (file) => ({ state: { file: file.name }, load: () => fileSource(file) });

export const fromText = (text) => ({
  state: { pasted: "text" },
  load: () => textSource(text),
  kept: text.length <= LONGEST_KEPT ? text : null,
});

export function fromExample(example) {
  const { title, path, simulation } = EXAMPLES[example];
  const load = (signal) =>
    path ? servedSource(title, path, signal) : simulatedSource(title, JSON.stringify(simulation), signal);
  return { state: { example }, load };
}

export const ORIGIN_NAMES = ["example", "simulation", "pasted", "file"];

/** The origin that an address names, or null if there is none or its data has gone. */
export function fromAddress({ example, simulation, pasted }) {
  if (Object.hasOwn(EXAMPLES, example)) return fromExample(example);
  if (pasted && history.state) return fromText(history.state);
  if (!simulation) return null;
  return { state: { simulation }, load: (signal) => simulatedSource("Simulated path", simulation, signal) };
}
