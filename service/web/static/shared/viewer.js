// The card that shows one request: tabs, settings, the plot, notes and tables.
//
// A view is {route, title} and any of:
//   about      a sentence on the question that it answers
//   fields     its own options, as settings.js describes them
//   tables     a function from the reply to rows by title; without it only the plot is asked for
//   strip      the named part of the plot to show, where not the whole

import { Problem, json, send, withQuery } from "./api.js";
import { byId, debounced, element } from "./dom.js";
import { listOf } from "./options.js";
import { showPlot } from "./plot.js";
import { Reproduce } from "./reproduce.js";
import { settingControls, withDefaults } from "./settings.js";
import { table } from "./table.js";
import { adviceButtons, plain } from "./words.js";

const DARK = matchMedia("(prefers-color-scheme: dark)");
const REDRAW_AFTER = 30; // pixels of change in width
const LEAST_WIDTH = 200;

export class Viewer {
  #chosen = new Map(); // the options of each view
  #columns = [];
  #picture = null;
  #controlsAreCurrent = false;

  /** `refresh()` asks for another picture, and `follow(advice)` acts on a note's advice. */
  constructor(root, views, refresh, follow) {
    root.append(byId("viewer").content.cloneNode(true));
    this.root = root;
    this.views = views;
    this.view = views[0];
    this.refresh = refresh;
    this.follow = follow;
    this.reproduce = new Reproduce(this.#find(".reproduce"));
    this.#find(".tabs").append(...views.map((view) => this.#tab(view)));
    const redraw = () => this.#redrawIfChanged();
    new ResizeObserver(debounced(redraw, 200)).observe(root);
    DARK.addEventListener("change", redraw);
  }

  /** The view and its options, as the address holds them. */
  get state() {
    return { view: this.view === this.views[0] ? "" : this.view.route, ...this.#chosen.get(this.view) };
  }

  set state({ view: route, ...options }) {
    this.view = this.views.find((view) => view.route === route) ?? this.views[0];
    this.#chosen.set(this.view, options);
    this.#find(`.tabs [value=${this.view.route}]`).checked = true;
    this.#controlsAreCurrent = false;
  }

  /** Go to a route's view, and add to its options. */
  choose(route, options = {}) {
    const view = this.views.find((view) => view.route === route) ?? this.view;
    this.state = { ...this.#chosen.get(view), ...options, view: view.route };
  }

  /** The columns that a view may set beside the series; null if they are not known. */
  set columns(names) {
    if (JSON.stringify(names) !== JSON.stringify(this.#columns)) this.#controlsAreCurrent = false;
    this.#columns = names;
  }

  /** Forget every view's options, which were chosen for other data. */
  clear() {
    this.#chosen.clear();
    this.#controlsAreCurrent = false;
    this.#picture = null;
    this.#find(".viewer").hidden = true;
  }

  /** Show the chosen view of a source, and return its SVG. */
  async show(source, query, signal) {
    const { view } = this;
    const chosen = this.#chosen.get(view) ?? {};
    const options = withDefaults(view.fields ?? [], chosen, this.#columns);
    const request = { route: view.route, query: { ...query, ...options }, source };
    const picture = this.#pictureNow();
    const requestAs = (format) => {
      const look = format === "svg" || format === "png" ? picture : {};
      return withQuery(request, { format: format === "json" ? null : format, ...look });
    };
    this.#showControls(options);
    try {
      if (view.fields?.some((field) => field.required && !options[field.name])) {
        throw new Problem(`${view.title} needs a second series. Send a table that has it in another column.`, {
          status: 422,
        });
      }
      const drawing = send(requestAs("svg"), signal).then((reply) => reply.text());
      const [svg, reply] = await Promise.all([drawing, view.tables ? json(request, signal) : {}]);
      signal.throwIfAborted();
      this.#picture = picture;
      this.#showReply(view, svg, reply);
      this.reproduce.show(requestAs);
      return svg;
    } catch (error) {
      const refused = view.fields?.find((field) => error.pointer === `/${field.name}`);
      if (!refused?.fallback || refused.name in chosen || signal.aborted) throw error;
      this.choose(view.route, { [refused.name]: refused.fallback });
      return await this.show(source, query, signal);
    } finally {
      this.#find(".viewer").hidden = false; // after a refusal too, so that another view can be chosen
    }
  }

  #find(selector) {
    return this.root.querySelector(selector);
  }

  #tab(view) {
    const onchange = () => {
      this.choose(view.route);
      this.refresh();
    };
    const radio = { type: "radio", className: "unseen", name: this.views[0].route, value: view.route, onchange };
    return element("label", {}, element("input", radio), view.title);
  }

  #pictureNow() {
    return { width: Math.max(this.root.clientWidth - 2, LEAST_WIDTH), theme: DARK.matches ? "dark" : null };
  }

  #redrawIfChanged() {
    if (!this.#picture || !this.root.clientWidth) return;
    const { theme, width } = this.#pictureNow();
    if (theme !== this.#picture.theme || Math.abs(width - this.#picture.width) > REDRAW_AFTER) this.refresh();
  }

  /** They are built anew only when they must be, since that takes the focus from them. */
  #showControls(options) {
    if (this.#controlsAreCurrent) return;
    this.#controlsAreCurrent = true;
    const { view } = this;
    const set = (name, text) => {
      this.#chosen.set(view, { ...this.#chosen.get(view), [name]: text });
      const field = view.fields?.find((field) => field.name === name);
      if (!field || (field.required && !listOf(text).length)) this.#controlsAreCurrent = false;
      this.refresh();
    };
    this.#find(".about").textContent = view.about ?? "";
    this.#find(".settings").replaceChildren(...settingControls(view.fields ?? [], options, this.#columns, set));
  }

  #showReply(view, svg, reply) {
    const image = this.#find(".plot");
    showPlot(image, svg, view.strip);
    image.alt = `${view.title} plot. ${reply.conclusion ?? reply.summary ?? ""}`.trim();
    const note = ({ message, advice }) =>
      element("li", {}, element("span", {}, plain(message, advice)), ...adviceButtons(advice, this.follow));
    this.#find(".notes").replaceChildren(...(reply.notes ?? []).map(note));
    const tables = Object.entries(view.tables?.(reply) ?? {}).filter(([, rows]) => rows?.length);
    this.#find(".tables").replaceChildren(...tables.map(([title, rows]) => table(title, rows)));
  }
}
