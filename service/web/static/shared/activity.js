// Running a section's work: one job at a time, with its progress and its errors on show.

import { Problem } from "./api.js";
import { button } from "./dom.js";
import { adviceButtons, controlAt, explained } from "./words.js";

export class Activity {
  #running = null;

  /** `job(signal)` is the section's work, and `follow(advice)` acts on the advice that came with a refusal. */
  constructor(root, job, follow) {
    this.root = root;
    this.job = job;
    this.follow = follow;
    this.section = root.closest(".workspace");
    this.progress = root.querySelector(".progress");
    this.problem = root.querySelector(".problem");
    this.progress.querySelector("button").onclick = () => {
      this.#running?.abort(new Problem("Stopped before it finished."));
    };
  }

  say(text) {
    this.progress.querySelector("[role=status]").textContent = text;
  }

  /** Run the job in place of any run that is under way. */
  async run() {
    this.#running?.abort();
    const own = (this.#running = new AbortController());
    const focused = document.activeElement;
    this.#clearProblem();
    const clock = this.#startClock();
    this.#setBusy(true);
    let failure = null;
    try {
      await this.job(own.signal);
    } catch (error) {
      failure = own.signal.reason ?? error;
    }
    clearInterval(clock);
    if (own !== this.#running) return;
    own.abort(); // a failed job may have left other requests under way
    const stopped = this.progress.contains(document.activeElement);
    this.#setBusy(false);
    this.root.classList.toggle("failed", Boolean(failure));
    if (failure) this.#report(failure);
    if (stopped || !focused.checkVisibility()) this.#rescueFocus();
  }

  cancel() {
    this.#running?.abort();
    this.#running = null;
    this.#clearProblem();
    this.#setBusy(false);
  }

  #setBusy(busy) {
    this.progress.hidden = !busy;
    this.root.dataset.busy = busy; // not aria-busy, which would silence the status inside it
    // A card is stale until the job says otherwise, and a failure hides what is stale.
    if (busy) for (const card of this.root.querySelectorAll(".verdict")) card.classList.add("stale");
  }

  #startClock() {
    const elapsed = this.progress.querySelector(".elapsed");
    const started = performance.now();
    elapsed.textContent = "";
    return setInterval(() => (elapsed.textContent = `${Math.round((performance.now() - started) / 1000)} s`), 1000);
  }

  #clearProblem() {
    this.problem.hidden = true;
    for (const control of this.section.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
  }

  #report(failure) {
    const known =
      failure instanceof Problem ? failure : new Problem(`The page could not show this: ${failure.message}`);
    const control = controlAt(this.section, known.pointer);
    if (control) control.ariaInvalid = "true";
    const retry = known.isFinal ? [] : [button("Try again", () => this.run())];
    this.problem.hidden = false;
    this.problem.querySelector("p").textContent = explained(known, control);
    this.problem.querySelector(".actions").replaceChildren(...adviceButtons(known.advice, this.follow), ...retry);
  }

  /** The control that had the focus has gone. Unless the reader has moved on, go to what took its place. */
  #rescueFocus() {
    const { activeElement } = document;
    if (activeElement !== document.body && activeElement.checkVisibility()) return;
    if (this.problem.hidden) this.root.focus({ preventScroll: true });
    else (this.problem.querySelector("button") ?? this.problem).focus();
  }
}
