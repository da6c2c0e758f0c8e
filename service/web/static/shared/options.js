// Options, held as the text that they have in a query string.

const READABLE = /%(2C|3A)/g;

/** A value as text. A list whose items would not survive being split at commas is written as JSON. */
export function spelled(value) {
  if (!Array.isArray(value)) return String(value ?? "");
  return value.some((item) => /[,"[{]|^\s|\s$/.test(item)) ? JSON.stringify(value) : value.join(",");
}

export const spelledAll = (options) =>
  Object.fromEntries(Object.entries(options).map(([name, value]) => [name, spelled(value)]));

/** JSON from the address, which anyone may have mangled. */
export function parsed(text, fallback) {
  try {
    return JSON.parse(text);
  } catch {
    return fallback;
  }
}

export function listOf(text = "") {
  return text.startsWith("[") ? parsed(text, []) : text.split(",").filter(Boolean);
}

/** The query string of the options that have a value, with its question mark. */
export function searchOf(options) {
  const given = Object.entries(spelledAll(options)).filter(([, text]) => text);
  const search = String(new URLSearchParams(given)).replace(READABLE, decodeURIComponent);
  return search && `?${search}`;
}

/** The options that are named, and the rest. */
export function partition(options, names) {
  const entries = Object.entries(options);
  const named = entries.filter(([name]) => names.includes(name));
  const rest = entries.filter(([name]) => !names.includes(name));
  return [Object.fromEntries(named), Object.fromEntries(rest)];
}
