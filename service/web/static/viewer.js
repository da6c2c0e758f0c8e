// The card that shows one request: tabs, the plot, notes, the table, the curl command and downloads.
// A view is {route, title, query, plotQuery, setting, tables, plotOnly, cropped}; only the first two are required.

import { Activity } from "./activity.js";
import { curl, json, send, withQuery } from "./api.js";
import { byId, debounced, element, save } from "./dom.js";
import { table } from "./table.js";

const DARK = matchMedia("(prefers-color-scheme: dark)");
const PANELS = /<view id="panels" viewBox="0 \d+ (\d+) (\d+)"/; // the part of a plot under its heading
const REDRAW_AFTER = 30; // pixels of change in width

export class Viewer {
  #shown = null;
  #settings = new Map();

  /** `refresh` is called when the reader, the window or the theme asks for another picture. */
  constructor(root, views, refresh) {
    root.append(byId("viewer").content.cloneNode(true));
    this.find = (selector) => root.querySelector(selector);
    this.root = root;
    this.activity = new Activity(root);
    this.view = views[0];
    this.find(".tabs").append(...views.map((view) => this.#tab(view, views[0].route, refresh)));
    this.find(".setting input").onchange = ({ target }) => {
      this.#settings.set(this.view, target.value);
      refresh();
    };
    this.find(".format").onchange = () => this.#showCommand();
    this.find(".copy").onclick = () => this.#copy();
    for (const control of root.querySelectorAll("[data-format]")) control.onclick = () => this.#download(control);

    const redraw = () => {
      const [now, drawn] = [this.#picture(), this.#shown?.picture];
      if (!drawn || !root.clientWidth) return;
      if (now.theme !== drawn.theme || Math.abs(now.width - drawn.width) > REDRAW_AFTER) refresh();
    };
    new ResizeObserver(debounced(redraw, 200)).observe(root);
    DARK.addEventListener("change", redraw);
  }

  #tab(view, name, refresh) {
    const onchange = () => {
      this.view = view;
      this.find(".setting").hidden = !view.setting;
      this.find(".setting span").textContent = view.setting?.label ?? "";
      this.find(".setting input").value = this.#setting();
      refresh();
    };
    const checked = view === this.view;
    return element(
      "label",
      {},
      element("input", { type: "radio", className: "unseen", name, checked, onchange }),
      view.title,
    );
  }

  #setting() {
    return this.#settings.get(this.view) ?? this.view.setting?.value ?? "";
  }

  #picture() {
    return { width: Math.max(this.root.clientWidth - 2, 200), theme: DARK.matches ? "dark" : null };
  }

  #as(format, { request, view, picture } = this.#shown) {
    if (format === "svg" || format === "png") return withQuery(request, { ...view.plotQuery, format, ...picture });
    return withQuery(request, { format: format === "json" ? null : format });
  }

  hide() {
    this.#shown = null;
    this.find(".viewer").hidden = true;
  }

  /** Show the chosen view of a source. */
  async show(source, query, signal) {
    const { view } = this;
    const setting = view.setting && { [view.setting.name]: this.#setting() };
    const request = { route: view.route, query: { ...query, ...view.query, ...setting }, source };
    const shown = { request, view, picture: this.#picture() };
    this.activity.say("Drawing…");
    const drawing = send(this.#as("svg", shown), signal).then((reply) => reply.blob());
    const [plot, reply] = await Promise.all([drawing, view.plotOnly ? {} : json(request, signal)]).finally(() => {
      if (!signal.aborted) this.find(".viewer").hidden = false; // after a refusal too, so that another view can be chosen
    });
    const panels = view.cropped && PANELS.exec(await plot.text());
    signal.throwIfAborted();

    this.#shown = shown;
    const image = this.find(".plot");
    URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(plot);
    image.style.aspectRatio = panels ? `${panels[1]} / ${panels[2]}` : "";
    image.alt = `${view.title} plot. ${reply.conclusion ?? ""}`.trim();
    this.find(".notes").replaceChildren(...(reply.notes ?? []).map((note) => element("li", {}, note.message)));
    const tables = (view.tables ?? ["rows"]).map((name) => reply[name]).filter((rows) => rows?.length);
    this.find(".table").replaceChildren(...tables.map(table));
    const { unsaved } = source;
    const onclick = () => save(unsaved, unsaved.name);
    Object.assign(this.find(".save-data"), {
      hidden: !unsaved,
      textContent: `${unsaved?.name}, for the command`,
      onclick,
    });
    this.#showCommand();
  }

  #showCommand() {
    const format = this.find(".format").value;
    const output = format === "svg" ? [`-o ${this.#shown.view.route}.svg`] : [];
    this.find("code").textContent = curl(this.#as(format), ...output);
  }

  async #copy() {
    const [code, control] = [this.find("code"), this.find(".copy")];
    try {
      await navigator.clipboard.writeText(code.textContent);
      control.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code); // over plain HTTP a page has no clipboard
      control.textContent = "Selected: copy it";
    }
    setTimeout(() => (control.textContent = "Copy"), 2000);
  }

  /** Apart from `activity`, so that it neither stops the drawing of a view nor is stopped by it. */
  async #download(control) {
    if (control.ariaBusy) return;
    const [request, { format }, label] = [this.#as(control.dataset.format), control.dataset, control.textContent];
    Object.assign(control, { ariaBusy: "true", textContent: "Preparing…" });
    try {
      save(await (await send(request, new AbortController().signal)).blob(), `${request.route}.${format}`);
    } catch (error) {
      this.activity.report(error.message);
    }
    Object.assign(control, { ariaBusy: null, textContent: label });
  }
}
