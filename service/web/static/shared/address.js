// The state of a section, kept after the # of the address. Browsers send that part to no server.

import { searchOf } from "./options.js";

const PAUSE = 300; // milliseconds between changes of address; browsers refuse many more
let lastWritten = -Infinity;
let timer;

export function readAddress(url = location.href) {
  const [, name, search] = /^#?([^?]*)(.*)/s.exec(new URL(url).hash);
  const section = name === "simulate" ? "simulate" : "analyse";
  return { section, state: Object.fromEntries(new URLSearchParams(search)) };
}

export const hashOf = (section, state) => `#${section}${searchOf(state)}`;

/** Put a section's state in its link and in the address. `kept` outlives a reload, but stays out of the address. */
export function remember(section, state, kept = null) {
  const hash = hashOf(section, state);
  document.querySelector(`nav [data-section=${section}]`).href = hash;
  const write = () => {
    lastWritten = performance.now();
    if (readAddress().section === section) history.replaceState(kept, "", hash);
  };
  clearTimeout(timer);
  const wait = lastWritten + PAUSE - performance.now();
  if (wait > 0) timer = setTimeout(write, wait);
  else write();
}
