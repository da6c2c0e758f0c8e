// The ways in: the file chooser, dropping, pasting, and the examples.

import { button, byId, element } from "../shared/dom.js";
import { EXAMPLES } from "./examples.js";
import { fromExample, fromFile, fromText } from "./sources.js";

function listenForFiles(open) {
  const openFile = (file) => file && open(fromFile(file));
  byId("file").onchange = ({ target }) => {
    openFile(target.files[0]);
    target.value = ""; // so that choosing the same file again reads it again
  };
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
      if (type === "drop") openFile(event.dataTransfer.files[0]);
    });
  }
}

/** `open(origin, view)` is called with whatever the reader brings. */
export function startIntake(open) {
  const openExample = (name) => open(fromExample(name), EXAMPLES[name].view ?? "diagnose");
  for (const [name, { title, about }] of Object.entries(EXAMPLES)) {
    const card = button(element("strong", {}, title), () => openExample(name));
    card.prepend(element("img", { src: `static/sketches.svg#${name}`, alt: "" }));
    card.append(element("span", {}, about));
    byId("gallery").append(card);
    byId("example").add(new Option(title, name));
  }
  byId("example").onchange = ({ target }) => openExample(target.value);
  byId("paste-form").onsubmit = (event) => {
    event.preventDefault();
    open(fromText(byId("paste").value));
  };
  listenForFiles(open);
}
