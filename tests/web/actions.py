"""What a person does on the page, and what they then see."""

import json
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from service.domain.processes.model import Model
from service.domain.processes.simulation import simulate

VALUES = simulate(Model(ar=[0.7], mean=50), 200, seed=1).paths[0].round(3).tolist()
SECTION = ".workspace:not([hidden])"
PHONE = {"width": 320, "height": 568}
# What only someone with a terminal could act on: option=value, a quoted field, a setting or a JSON path.
CURL_WORDS = re.compile(r"\w=\w|`|LAGWISE_|\bmodel\.\w|\bmax_\w|curl|@")
BROWSER = os.environ.get("LAGWISE_TEST_BROWSER", "chromium")
not_in_firefox = pytest.mark.skipif(
    BROWSER == "firefox", reason="Its driver reports no download, forwards no POST body and sets no colour scheme."
)


def finished(page):
    """The results of the section on show, once its work has ended."""
    page.wait_for_function(f"() => document.querySelector('{SECTION} .results[data-busy=false]')")
    return page.locator(f"{SECTION} .results")


def settled(page):
    """The same, where the work must have ended in a plot."""
    results = finished(page)
    assert results.locator(".problem").is_hidden(), results.locator(".problem").text_content()
    assert results.locator(".plot").evaluate(
        "(image) => image.decode().then(() => image.checkVisibility(), () => true)"
    )
    return results


def problem(page):
    return page.locator(f"{SECTION} .problem p")


def click(page, name):
    page.get_by_role("button", name=name).click()


def choose_view(page, title):
    finished(page).locator(".tabs").get_by_text(title, exact=True).click()
    return settled(page)


def enter(page, label, text):
    field = page.locator(SECTION).get_by_label(label, exact=True)
    field.fill(str(text))
    field.press("Enter")


def paste(page, text):
    page.get_by_label("Or paste").fill(text)
    click(page, "Analyse these")


def upload(page, text, name="data.csv"):
    page.locator("#file").set_input_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def visit(page, server, fragment):
    """Open the page, or change its address if it is open. Firefox's driver would wait for a load that never comes."""
    if page.url.startswith(server):
        page.evaluate(
            "(hash) => new Promise((done) => { onhashchange = () => done(); location.hash = hash; })", fragment
        )
    else:
        page.goto(f"{server}/#{fragment}")


def open_model(page, server, model, **more):
    visit(page, server, f"simulate?request={quote(json.dumps({'model': model, **more}))}")


def rows_of(page, title):
    """A table on show, as the text of each row by heading."""
    table = settled(page).get_by_role("region", name=title, exact=True)
    headings, *rows = table.evaluate("(at) => [...at.querySelectorAll('tr')].map((row) => row.innerText.split('\\t'))")
    return [dict(zip(headings, row, strict=True)) for row in rows]


def number(text):
    return float(text.replace("\N{MINUS SIGN}", "-"))


def download(page, name):
    with page.expect_download() as saved:
        settled(page).get_by_role("button", name=name).click()
    return Path(saved.value.path()).read_bytes()


def run_command(page, folder=None, kind="svg", **env):
    """What the curl command on show gives."""
    results = settled(page)
    results.get_by_label("Format of the command").select_option(kind)
    command = results.locator("code").text_content()
    printed = subprocess.run(["sh", "-c", command], cwd=folder, env=os.environ | env, capture_output=True, check=True)
    return (folder / command.split()[-1]).read_bytes() if kind == "svg" else printed.stdout


def reply(page, folder=None):
    """The JSON behind the view on show."""
    return json.loads(run_command(page, folder, "json"))


def watch_plots(page):
    """A function that gives the picture on show. The page's own policy keeps a script from fetching it back."""
    page.add_init_script(
        "const create = URL.createObjectURL; window.blobs = {};"
        "URL.createObjectURL = (blob) => { const url = create(blob); blobs[url] = blob; return url; };"
    )
    return lambda: settled(page).locator(".plot").evaluate("(image) => blobs[image.src.split('#')[0]].text()").encode()


def await_address(page, text):
    expect(page).to_have_url(re.compile(re.escape(text)))


def behind_a_prefix(page, url):
    """Act as a proxy that serves the service under /tools/lagwise and nothing else."""
    prefix = f"{url}/tools/lagwise"

    def forward(route):
        if route.request.url.startswith(prefix):
            path = route.request.url.removeprefix(prefix) or "/"
            route.fulfill(response=route.fetch(url=url + path, max_redirects=0))
        else:
            route.fulfill(status=404)

    page.route(f"{url}/**", forward)
    return prefix
