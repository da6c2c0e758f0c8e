"""The page on a phone, by keyboard, with a key and behind a proxy; and /docs."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.web.actions import (
    PHONE,
    behind_a_prefix,
    choose_view,
    click,
    download,
    enter,
    not_in_firefox,
    open_model,
    problem,
    run_command,
    settled,
    watch_plots,
)


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


@not_in_firefox
def test_by_keyboard_alone_on_a_small_dark_phone(page, server, tmp_path):
    def tab_to(target):
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("(element) => element === document.activeElement"):
                return
        pytest.fail("Tab never reaches it")

    shown = watch_plots(page)
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    page.goto(server)
    assert not overflows(page)
    tab_to(page.get_by_role("button", name="Monthly orders"))
    page.keyboard.press("Enter")
    expect(settled(page)).to_be_focused()
    tab_to(page.get_by_role("radio", name="Evidence"))
    page.keyboard.press("ArrowRight")
    assert b"Time plot" in shown()
    assert "theme=dark" in settled(page).locator("code").text_content()
    assert run_command(page, tmp_path) == shown()
    choose_view(page, "Regression")
    assert not overflows(page)
    page.get_by_role("link", name="Simulate").press("Enter")
    page.get_by_label("Process").select_option("Seasonal ARIMA")
    settled(page)
    assert not overflows(page)


def test_the_page_fits_a_phone_beside_a_scroll_bar(page, server):
    page.set_viewport_size(PHONE | {"width": 305})
    page.goto(f"{server}/#simulate")
    settled(page)
    assert not overflows(page)


@pytest.mark.parametrize("size", [PHONE, {"width": 1280, "height": 720}], ids=["phone", "laptop"])
def test_any_slider_is_in_view_with_its_plot_and_an_error_with_its_field(page, server, size):
    page.set_viewport_size(size)
    open_model(page, server, {"ar": [0.5, 0.1], "ma": [0.3], "seasonal": {"period": 4, "ma": [0.2]}})
    plot = page.locator("#preview") if size is PHONE else settled(page).locator(".plot")
    for name in ("SMA 1", "AR 1"):
        slider = page.get_by_role("slider", name=name, exact=True)
        slider.click(trial=True)  # which scrolls to it, and fails if anything covers it
        expect(slider).to_be_in_viewport(ratio=1)
        expect(plot).to_be_in_viewport(ratio=0.6)
    enter(page, "Seed", -1)
    expect(problem(page)).to_be_in_viewport(ratio=1)
    page.get_by_label("Seed").click(trial=True)


@not_in_firefox
def test_a_failed_download_says_so_beside_its_button_until_one_succeeds(page, server):
    page.set_viewport_size(PHONE)
    page.goto(f"{server}/#simulate")
    failure = settled(page).locator(".failure")
    page.route("**/v1/simulate?format=png*", lambda route: route.abort())
    click(page, "PNG")
    expect(failure).to_contain_text("The PNG was not downloaded")
    expect(failure).to_be_in_viewport(ratio=0.95)
    assert download(page, "CSV").startswith(b"t,value")
    expect(failure).to_be_hidden()


def test_the_page_asks_for_a_key_and_keeps_it_out_of_the_command(page, locked, tmp_path):
    (url, key), shown = locked, watch_plots(page)
    page.goto(url)
    click(page, "Random walk")
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("not accepted")
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
    assert run_command(page, tmp_path, LAGWISE_KEY=key) == shown()
    assert key not in page.content() + page.url


@not_in_firefox
def test_the_page_works_behind_a_path_prefix_without_its_last_slash(page, server):
    prefix = behind_a_prefix(page, server)
    page.goto(f"{prefix}#simulate", wait_until="commit")
    expect(page.locator("#simulate code")).to_contain_text(f"{prefix}/v1/simulate")


@not_in_firefox
def test_the_docs_authorize_and_try_a_request_with_an_option_behind_a_path_prefix(page, locked):
    url, key = locked
    page.goto(behind_a_prefix(page, url) + "/docs")
    page.locator(".auth-wrapper .authorize").click()
    page.locator(".modal-ux input").fill(key)
    page.locator(".modal-ux .authorize").click()
    page.locator(".close-modal").click()
    page.locator(".opblock-post .opblock-summary-path[data-path='/v1/ljung-box']").click()
    page.locator(".try-out__btn").click()
    page.locator(".body-param__text").fill('{"series": [1, 3, 2, 5, 4, 7, 5, 9, 8, 6], "method": "box_pierce"}')
    page.locator(".execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"method": "box_pierce"')


def pared(operation):
    """Without what takes most of Swagger UI's time to draw, and has no part in what it sends."""
    fills_itself = re.compile(r"'(default|examples?)':|'required': True")
    named_by_titles = ("column", "other", "regressors")
    parameters = [
        one for one in operation["parameters"] if fills_itself.search(str(one)) or one["name"] in named_by_titles
    ]
    bodies = {kind: body | {"schema": {}} for kind, body in operation["requestBody"]["content"].items()}
    return {"parameters": parameters, "requestBody": {"content": bodies}, "responses": {}}


def test_every_example_of_the_docs_executes(page, server):
    document = page.request.get(f"{server}/openapi.json").json()
    posts = {path: pared(methods["post"]) for path, methods in document["paths"].items() if "post" in methods}
    document |= {"paths": {path: {"post": post} for path, post in posts.items()}, "components": {}, "tags": []}
    page.route("**/openapi.json", lambda route: route.fulfill(json=document))
    page.goto(f"{server}/docs/")
    expect(page.locator(".opblock-post")).to_have_count(len(posts))
    sent = page.evaluate(Path(__file__).with_name("execute_examples.js").read_text())
    assert [one["url"] for one in sent if one["status"] != 200] == []
    bodies = [body for post in posts.values() for body in post["requestBody"]["content"].values()]
    assert len({(one["url"], one["body"]) for one in sent}) == sum(len(body.get("examples", ())) for body in bodies)
