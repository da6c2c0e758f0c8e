// Calls to the service, and the curl commands that make the same calls.
// A request is {route, query, source}. A source is {body, argument, pipe}: its bytes, and how curl comes by them.

import { byId, sleep } from "./dom.js";
import { searchOf } from "./options.js";

const KEY = "lagwise-key";
const RETRIES = 2;
const FINAL = [400, 413, 415, 422]; // the statuses that the same request would only get again

/** A failure whose message is meant for the reader. The rest is from the service's problem document, if any. */
export class Problem extends Error {
  constructor(message, { status, errors, advice } = {}) {
    super(message);
    this.pointer = errors?.[0]?.pointer;
    this.advice = advice;
    this.isFinal = FINAL.includes(status);
  }
}

export const address = (path) => new URL(path, new URL(".", location.href)).href;

const urlOf = ({ route, query = {} }) => address(`v1/${route}`) + searchOf(query);

export const withQuery = (request, more) => ({ ...request, query: { ...request.query, ...more } });

export const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export const inline = (body) => ({ body, argument: `--data-raw ${quoted(body)}` });

export function curl(request, ...more) {
  const { argument, pipe } = request.source;
  const key = sessionStorage.getItem(KEY) ? ['-H "Authorization: Bearer $LAGWISE_KEY"'] : [];
  const command = [`curl -sS ${quoted(urlOf(request))}`, ...key, argument, ...more].join(" \\\n  ");
  return pipe ? `${pipe()} |\n${command}` : command;
}

let asking = null;

/** Whether a key was given. Requests that are refused together share one question. */
function askForKey(refused) {
  asking ??= new Promise((resolve) => {
    const dialog = byId("key-dialog");
    byId("key-reason").textContent = refused
      ? "That key was not accepted. Check it and try again."
      : "Ask whoever runs it for one. The key is kept in this tab only.";
    dialog.returnValue = "";
    dialog.onclose = () => {
      if (dialog.returnValue) sessionStorage.setItem(KEY, byId("key").value.trim());
      byId("key").value = "";
      asking = null;
      resolve(Boolean(dialog.returnValue));
    };
    dialog.showModal();
  });
  return asking;
}

export async function fetched(url, options) {
  try {
    return await fetch(url, options);
  } catch (error) {
    if (options.signal.aborted) throw error;
    throw new Problem("The service could not be reached, or the file has changed since you chose it.");
  }
}

export async function send(request, signal) {
  for (let retries = 0; ;) {
    const key = sessionStorage.getItem(KEY);
    const headers = key ? { authorization: `Bearer ${key}` } : {};
    const reply = await fetched(urlOf(request), { method: "POST", body: request.source.body, headers, signal });
    if (reply.ok) return reply;
    const problem = await reply.json().catch(() => ({}));
    if (reply.status === 401) {
      if (key !== sessionStorage.getItem(KEY) || (await askForKey(key))) continue;
      throw new Problem("This service needs an API key. Try again to enter one.");
    }
    if (reply.status !== 503 || problem.code === "deadline_exceeded" || retries++ === RETRIES) {
      const fallback = `The service answered with status ${reply.status}. Try again in a moment.`;
      throw new Problem(problem.detail ?? fallback, { ...problem, status: reply.status });
    }
    await sleep(1000 * (Number(reply.headers.get("retry-after")) || 1));
  }
}

/** A JSON reply, or the Problem of a final refusal. It is kept with its source, so that the data is sent only once. */
export async function outcome(request, signal) {
  const kept = (request.source.replies ??= new Map());
  const url = urlOf(request);
  if (!kept.has(url)) {
    try {
      kept.set(url, await (await send(request, signal)).json());
    } catch (error) {
      if (!error.isFinal) throw error;
      kept.set(url, error);
    }
  }
  signal.throwIfAborted();
  return kept.get(url);
}

export async function json(request, signal) {
  const reply = await outcome(request, signal);
  if (reply instanceof Problem) throw reply;
  return reply;
}
