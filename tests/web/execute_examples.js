// Press Execute on every example in Swagger UI, and return what was sent with the status that came back.
// Working inside the page is several times quicker than a round trip for each click.
async () => {
  const sent = [];
  const send = window.fetch;
  window.fetch = async (url, options) => {
    const reply = await send(url, options);
    sent.push({ url, body: options.body, status: reply.status });
    return reply;
  };

  const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
  async function until(find) {
    const last = performance.now() + 30_000;
    while (!find()) {
      if (performance.now() > last) throw new Error(`Still waiting for ${find}, after ${sent.at(-1)?.url}`);
      await pause(5);
    }
    return find();
  }

  async function choose(select, value) {
    if (select.value === value) return;
    select.value = value;
    select.dispatchEvent(new Event("change", { bubbles: true }));
    await pause(0);
  }

  /** A table cannot say which column is which, so its title does: "…: set column to y and other to x". */
  async function followTitle(block, title) {
    for (const [, name, value] of title.matchAll(/(?:set|and) (\w+) to (\w+)/g)) {
      const row = block.querySelector(`[data-param-name=${name}]`);
      row.querySelector(".json-schema-form-item-add")?.click();
      const input = await until(() => row.querySelector("input"));
      Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(input, value);
      input.dispatchEvent(new Event("input", { bubbles: true }));
      input.dispatchEvent(new FocusEvent("focusout", { bubbles: true })); // or it is taken up only after a delay
      await pause(0);
    }
  }

  for (const block of document.querySelectorAll(".opblock-post")) {
    const inBody = (selector) => block.querySelector(`.opblock-section-request-body ${selector}`);
    block.querySelector(".opblock-summary-control").click();
    (await until(() => block.querySelector(".try-out__btn"))).click();
    await until(() => block.querySelector(".execute"));
    for (const type of [...inBody(".content-type").options].filter(({ value }) => /json|csv/.test(value))) {
      await choose(inBody(".content-type"), type.value);
      for (const { value, text } of [...inBody(".examples-select select").options]) {
        await choose(inBody(".examples-select select"), value);
        await followTitle(block, text);
        const count = sent.length;
        (await until(() => block.querySelector(".execute:enabled"))).click();
        await until(() => sent.length > count);
      }
    }
    block.querySelector(".opblock-summary-control").click();
  }
  return sent;
}
