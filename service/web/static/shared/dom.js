// Building the page. Text only ever goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (text, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, text);

/** A chip that takes away what it names. */
export const removable = (text, remove, name = text) =>
  button(`${text} ×`, remove, { className: "removable", ariaLabel: `Remove ${name}` });

export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const sleep = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

export function debounced(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
