"""A real browser, whose pages may log no error and ask nothing of any other host.

It is Chromium, or Firefox where LAGWISE_TEST_BROWSER is `firefox`. Firefox ESR 153 needs an older Playwright, such
as 1.58: 1.66 sends it a command that it does not know.
"""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import running
from tests.web.actions import BROWSER

PROGRAMS = {"chromium": ("chromium", "chromium-browser", "google-chrome"), "firefox": ("firefox-esr", "firefox")}
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
FIREFOX_SETTINGS = {
    "browser.sessionhistory.max_total_viewers": 0
}  # its driver loses a page that Back takes from memory
KEY = "page-test-key"

expect.set_options(timeout=20_000)


# Not for the session: playwright keeps an event loop running in this thread, and other tests start their own.
@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, PROGRAMS[BROWSER])), None)
    if not path:
        pytest.skip(f"There is no {BROWSER} on PATH.")
    with sync_playwright() as playwright:
        if BROWSER == "firefox":
            yield playwright.firefox.launch(
                executable_path=path, channel="moz-firefox", firefox_user_prefs=FIREFOX_SETTINGS
            )
        else:
            yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    page, faults = context.new_page(), []

    def on_console(message):
        # A refusal is logged as a failure to load, and so is each file of an address that lacks its last slash.
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def on_request(request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", None):
            faults.append(request.url)

    page.on("console", on_console)
    page.on("request", on_request)
    page.on("pageerror", lambda error: faults.append(error))
    yield page
    context.close()
    assert not faults


@pytest.fixture(scope="session")
def locked():
    """The base URL of a server that needs a key, and the key."""
    with running(env={"LAGWISE_API_KEYS": KEY}) as started:
        yield started.url, KEY
