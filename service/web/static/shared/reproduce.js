// The foot of a view: the curl command that gives it again, and its downloads.

import { curl, send } from "./api.js";
import { save } from "./dom.js";
import { explained } from "./words.js";

export class Reproduce {
  #requestAs = null;

  constructor(root) {
    this.code = root.querySelector("code");
    this.format = root.querySelector(".format");
    this.failure = root.querySelector(".failure");
    this.saveData = root.querySelector(".save-data");
    this.format.onchange = () => this.#showCommand();
    root.querySelector(".copy").onclick = ({ target }) => this.#copy(target);
    for (const control of root.querySelectorAll("[data-format]")) control.onclick = () => this.#download(control);
  }

  /** `requestAs(format)` is the request for the view on show. */
  show(requestAs) {
    this.#requestAs = requestAs;
    const { unsaved } = requestAs("json").source;
    this.saveData.hidden = !unsaved;
    this.saveData.textContent = `${unsaved?.name}, for the command`;
    this.saveData.onclick = () => save(unsaved, unsaved.name);
    this.failure.hidden = true;
    this.#showCommand();
  }

  #showCommand() {
    const request = this.#requestAs(this.format.value);
    const output = this.format.value === "svg" ? [`-o ${request.route}.svg`] : [];
    this.code.textContent = curl(request, ...output);
  }

  async #copy(control) {
    try {
      await navigator.clipboard.writeText(this.code.textContent);
      control.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(this.code); // over plain HTTP a page has no clipboard
      control.textContent = "Selected: copy it";
    }
    setTimeout(() => (control.textContent = "Copy"), 2000);
  }

  /** Apart from the section's activity, so that it neither stops the drawing of a view nor is stopped by it. */
  async #download(control) {
    if (control.ariaBusy) return;
    const { format } = control.dataset;
    const request = this.#requestAs(format);
    const label = control.textContent;
    control.ariaBusy = "true";
    control.textContent = "Preparing…";
    this.failure.hidden = true;
    try {
      const reply = await send(request, new AbortController().signal);
      save(await reply.blob(), `${request.route}.${format}`);
    } catch (error) {
      this.failure.hidden = false;
      this.failure.textContent = `The ${label} was not downloaded. ${explained(error)}`;
      this.failure.scrollIntoView({ block: "nearest" });
    }
    control.ariaBusy = null;
    control.textContent = label;
  }
}
