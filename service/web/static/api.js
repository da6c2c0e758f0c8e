// Calls to the service, and the curl commands that make the same calls.
// A request is {route, query, source}. A source is {body, argument, pipe}: its bytes, and how curl comes by them.

import { byId } from "./dom.js";

const KEY = "lagwise-key";
const RETRIES = 2;

/** A failure whose message is meant for the reader. `status` is there if the service refused the request itself. */
export class Problem extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const address = (path) => new URL(path, new URL(".", location.href)).href;

export function urlOf({ route, query = {} }) {
  const given = Object.entries(query).filter(([, value]) => String(value ?? "") !== "");
  const search = String(new URLSearchParams(given)).replaceAll("%2C", ",").replaceAll("%3A", ":");
  return address(`v1/${route}`) + (search && `?${search}`);
}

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
      throw new Problem(problem.detail ?? fallback, reply.status);
    }
    await new Promise((resume) => setTimeout(resume, 1000 * (Number(reply.headers.get("retry-after")) || 1)));
  }
}

/** A JSON reply. It is kept with its source, so going back to a view does not send the data again. */
export async function json(request, signal) {
  const [kept, url] = [(request.source.replies ??= new Map()), urlOf(request)];
  if (!kept.has(url)) kept.set(url, await (await send(request, signal)).json());
  signal.throwIfAborted();
  return kept.get(url);
}
