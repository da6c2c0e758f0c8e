// Running a section's work: one job at a time, with its progress and its errors on show.

import { Problem } from "./api.js";

export class Activity {
  #running = null;
  #last = null;

  constructor(root) {
    this.root = root;
    this.progress = root.querySelector(".progress");
    this.problem = root.querySelector(".problem");
    this.progress.querySelector("button").onclick = () =>
      this.#running?.abort(new Problem("Stopped before it finished."));
    this.problem.querySelector("button").onclick = () => this.run(this.#last);
  }

  say(text) {
    this.progress.querySelector("[role=status]").textContent = text;
  }

  report(message) {
    this.problem.hidden = !message;
    this.problem.querySelector("p").textContent = message;
  }

  #setBusy(busy) {
    this.progress.hidden = !busy;
    this.root.dataset.busy = busy; // not aria-busy, which would silence the status inside it
  }

  /** Run `job(signal)` in place of whatever is running. */
  async run(job) {
    this.#running?.abort();
    const own = (this.#running = new AbortController());
    this.#last = job;
    const [elapsed, started] = [this.progress.querySelector(".elapsed"), performance.now()];
    const clock = setInterval(
      () => (elapsed.textContent = `${Math.round((performance.now() - started) / 1000)} s`),
      1000,
    );
    elapsed.textContent = "";
    this.report("");
    this.#setBusy(true);
    let failure = null;
    try {
      await job(own.signal);
    } catch (error) {
      failure = own.signal.reason ?? error;
    }
    clearInterval(clock);
    if (own !== this.#running) return;
    own.abort(); // a failed job may have left other requests under way
    this.#setBusy(false);
    this.root.classList.toggle("failed", Boolean(failure));
    if (failure)
      this.report(failure instanceof Problem ? failure.message : `The page could not show this: ${failure.message}`);
  }
}
