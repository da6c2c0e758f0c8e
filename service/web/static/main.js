// The two sections, and the way between them.

import { startAnalyse } from "./analyse.js";
import { byId } from "./dom.js";
import { showSimulation, startSimulate, useFitted } from "./simulate.js";

function route() {
  const name = location.hash === "#simulate" ? "simulate" : "analyse";
  for (const section of document.querySelectorAll(".workspace")) section.hidden = section.id !== name;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  scrollTo(0, 0);
  if (name === "simulate") showSimulation();
}

startSimulate();
startAnalyse((model, n) => {
  useFitted(model, n);
  history.pushState(null, "", "#simulate");
  route();
  byId("process").focus();
});
addEventListener("hashchange", route);
route();
