"""The page and the docs, as a person uses them."""

import json
import os
import re
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest
from playwright.sync_api import expect

from service.domain.processes.model import Model
from service.domain.processes.simulation import simulate

VALUES = simulate(Model(ar=[0.7], mean=50), 200, seed=1).paths[0].round(3).tolist()


def settled(page):
    """The section on show, once its work is done and its plot has loaded."""
    section = page.locator(".workspace:not([hidden]) .results[data-busy=false]")
    expect(section.locator(".plot")).to_be_visible()
    expect(section.locator(".plot")).not_to_have_js_property("naturalWidth", 0)
    expect(section.locator(".problem")).to_be_hidden()
    return section


def choose_view(page, title):
    page.locator(".workspace:not([hidden]) .tabs").get_by_text(title, exact=True).click()
    return settled(page)


def download(page, name):
    with page.expect_download() as saved:
        settled(page).get_by_role("button", name=name).click()
    return Path(saved.value.path()).read_bytes()


def run_command(page, folder, kind="svg", **env):
    """What the curl command on show gives."""
    settled(page).get_by_label("Format of the command").select_option(kind)
    command = settled(page).locator("code").text_content()
    printed = subprocess.run(["sh", "-c", command], cwd=folder, env=os.environ | env, capture_output=True, check=True)
    return (folder / command.split()[-1]).read_bytes() if kind == "svg" else printed.stdout


def watch_plots(page):
    """A function that gives the picture on show. The page's own policy keeps a script from fetching it back."""
    page.add_init_script(
        "const create = URL.createObjectURL; window.blobs = {};"
        "URL.createObjectURL = (blob) => { const url = create(blob); blobs[url] = blob; return url; };"
    )
    return lambda: settled(page).locator(".plot").evaluate("(image) => blobs[image.src].text()").encode()


def paste(page, text):
    page.get_by_label("Or paste").fill(text)
    page.get_by_role("button", name="Analyse these").click()


def test_each_example_gets_the_verdict_it_promises(page, server):
    page.goto(server)
    verdicts = {
        "Monthly orders": "season",
        "A cycle in noise": r"AR\(2\)",
        "Random walk": "random walk",
        "Returns": "weak white noise",
        "Short memory": r"MA\(2\)",
        "White noise": "^white noise",
    }
    expect(page.locator("#gallery strong")).to_have_text(list(verdicts))
    for title, verdict in verdicts.items():
        page.get_by_label("Or pick an example").select_option(label=title)
        expect(settled(page).locator("#verdict-name")).to_have_text(re.compile(verdict, re.IGNORECASE))


def test_the_suggested_transform_is_one_click_away(page, server):
    page.goto(server)
    page.get_by_role("button", name="Random walk").click()
    page.get_by_role("button", name="Apply diff").click()
    expect(page.locator("#verdict-name")).to_have_text("White noise")


def test_the_command_reproduces_every_view(page, server, tmp_path):
    shown = watch_plots(page)
    page.goto(server)
    page.get_by_role("button", name="Monthly orders").click()
    page.get_by_role("button", name="Add log").click()
    page.get_by_role("button", name="Add diff:k").click()
    for title in settled(page).locator(".tabs label").all_inner_texts():
        choose_view(page, title)
        assert b"after log, diff:12" in shown()
        assert run_command(page, tmp_path) == shown()
    page.get_by_label("Steps ahead").fill("3")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Remove diff:12").click()
    reply = json.loads(download(page, "JSON"))
    assert (reply["data"]["transform"], len(reply["forecast"])) == (["log"], 3)
    assert run_command(page, tmp_path, "csv") == download(page, "CSV")


def test_awkward_names_stay_text_on_the_page_and_in_the_shell(page, server, tmp_path):
    name = "<img src=x> it's $(echo no) `a` & 50%+#"
    file = tmp_path / "it's $HOME; a,b.csv"
    file.write_text(f'other,"{name}"\n' + "".join(f"{t * 7 % 11},{value}\n" for t, value in enumerate(VALUES)))
    page.goto(server)
    page.locator("#file").set_input_files(file)
    page.locator("#column").select_option(name)
    expect(settled(page).locator("#verdict-source")).to_contain_text(name)
    assert page.locator("img[src=x]").count() == 0
    assert json.loads(run_command(page, tmp_path, "json"))["data"]["column"] == name


@pytest.mark.parametrize(
    "text",
    [
        ", ".join(map(str, VALUES)),
        " ".join(map(str, VALUES)),
        "\n".join(map(str, VALUES)),
        "year\tit's\n" + "".join(f"{1800 + t}\t{value}\n" for t, value in enumerate(VALUES)),
    ],
    ids=["commas", "spaces", "lines", "from a spreadsheet"],
)
def test_pasted_data(page, server, tmp_path, text):
    page.goto(server)
    paste(page, text)
    if choose_view(page, "Series").locator(".save-data").is_visible():
        (tmp_path / "pasted.txt").write_bytes(download(page, "pasted.txt"))
    assert json.loads(run_command(page, tmp_path, "json"))["series"] == VALUES


def test_a_dropped_file_goes_on_to_its_fitted_model(page, server, tmp_path):
    shown = watch_plots(page)
    page.goto(server)
    dropped = page.evaluate_handle(
        "(text) => { const drag = new DataTransfer(); drag.items.add(new File([text], 'a.json')); return drag; }",
        json.dumps(VALUES),
    )
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    fitted = json.loads(download(page, "JSON"))["model"]
    page.get_by_role("button", name="Simulate this model").click()
    assert run_command(page, tmp_path) == shown()
    assert json.loads(download(page, "JSON"))["model"] == fitted


def test_a_slider_changes_the_model_and_not_the_innovations(page, server):
    def innovations(ar):
        path = json.loads(download(page, "JSON"))["paths"][0]
        return [now - ar * before for before, now in pairwise(path)]

    page.goto(f"{server}/#simulate")
    before = innovations(0.7)
    page.get_by_role("slider", name="AR 1").focus()
    for _ in range(30):
        page.keyboard.press("ArrowRight")
    expect(page.locator("#equation")).to_have_text("Y(t) = Y(t\N{MINUS SIGN}1) + e(t)")
    expect(page.locator("#properties")).to_contain_text("Not stationary")
    assert innovations(1) == pytest.approx(before, abs=1e-9)
    expect(choose_view(page, "Theory").locator("tbody tr")).to_have_count(20)


def test_a_refusal_is_in_plain_words_and_can_be_undone(page, server):
    page.goto(server)
    page.get_by_role("button", name="White noise").click()
    page.get_by_role("button", name="Add log").click()
    expect(page.get_by_role("alert")).to_contain_text("log needs positive values")
    expect(page.locator("#analyse .plot")).to_be_hidden()
    expect(page.locator("#verdict")).to_be_hidden()
    page.get_by_role("button", name="Remove log").click()
    expect(settled(page).locator("#verdict")).to_be_visible()


def test_long_work_shows_progress_and_can_be_stopped_and_retried(page, server):
    page.goto(server)
    page.route("**/v1/diagnose*", lambda _: None)  # never answered
    paste(page, json.dumps(VALUES))
    expect(page.get_by_role("status")).to_have_text("Testing and fitting…")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("alert")).to_have_text("Stopped before it finished.")
    page.unroute_all()
    page.get_by_role("button", name="Try again").click()
    expect(settled(page).locator("#verdict")).to_be_visible()


def test_by_keyboard_alone_on_a_dark_phone(page, server, tmp_path):
    def tab_to(target):
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("(element) => element === document.activeElement"):
                return
        pytest.fail("Tab never reaches it")

    shown = watch_plots(page)
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.goto(server)
    tab_to(page.get_by_role("button", name="Returns"))
    page.keyboard.press("Enter")
    tab_to(settled(page).get_by_role("radio", name="Evidence"))
    page.keyboard.press("ArrowRight")
    assert b"Time plot" in shown()
    assert "theme=dark" in settled(page).locator("code").text_content()
    assert run_command(page, tmp_path) == shown()
    for section in ("Analyse", "Simulate"):
        page.get_by_role("link", name=section).press("Enter")
        expect(page.get_by_role("region", name=section)).to_be_visible()
        settled(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_page_asks_for_a_key_and_keeps_it_out_of_the_command(page, locked, tmp_path):
    (url, key), shown = locked, watch_plots(page)
    page.goto(url)
    page.get_by_role("button", name="Random walk").click()
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("not accepted")
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
    assert run_command(page, tmp_path, LAGWISE_KEY=key) == shown()
    assert key not in page.content()


def behind_a_prefix(page, url):
    """Act as a proxy that serves the service under /tools/lagwise/ and nothing else."""

    def forward(route):
        if route.request.url.startswith(prefix):
            route.fulfill(response=route.fetch(url=route.request.url.replace(prefix, f"{url}/")))
        else:
            route.fulfill(status=404)

    prefix = f"{url}/tools/lagwise/"
    page.route(f"{url}/**", forward)
    return prefix


def test_the_page_works_behind_a_path_prefix(page, server):
    prefix = behind_a_prefix(page, server)
    page.goto(f"{prefix}#simulate")
    expect(settled(page).locator("code")).to_contain_text(f"{prefix}v1/simulate")


def test_the_docs_authorize_and_try_a_request_behind_a_path_prefix(page, locked):
    url, key = locked
    page.goto(behind_a_prefix(page, url) + "docs")
    expect(page.locator(".info")).to_contain_text("OAS 3.1")
    page.locator(".auth-wrapper .authorize").click()
    page.locator(".modal-ux input").fill(key)
    page.locator(".modal-ux .authorize").click()
    page.locator(".close-modal").click()
    page.locator(".opblock-summary-path[data-path='/v1/ljung-box']").click()
    page.locator(".try-out__btn").click()
    page.locator(".execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"p_value"')
