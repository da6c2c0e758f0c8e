// The two sections, and the way between them.

import { showAnalysis } from "./analyse/section.js";
import { readAddress } from "./shared/address.js";
import { byId } from "./shared/dom.js";
import { showSimulation } from "./simulate/section.js";

function route(url) {
  const { section, state } = readAddress(url);
  const changed = byId(section).hidden;
  for (const workspace of document.querySelectorAll(".workspace")) workspace.hidden = workspace.id !== section;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
  if (section === "simulate") showSimulation(state);
  else showAnalysis(state);
  if (!changed) return;
  scrollTo(0, 0);
  byId(section).focus({ preventScroll: true }); // the button that led here may have gone with its section
}

byId(readAddress().section).hidden = false;
// By the time of the event, a redraw may have written the old state over the new address.
addEventListener("hashchange", ({ newURL }) => route(newURL));
route(location.href);
