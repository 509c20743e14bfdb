"""Fixtures that put Chromium in front of the fixture `api`. With SCREENSHOTS=FOLDER, each test leaves a picture."""

import os
import shutil
from pathlib import Path

import pytest
from exchanges import PASSWORD
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(api, browser, request):
    """Log in on the way to a page. Whatever a test does, no script fails and nothing comes from elsewhere."""
    page = browser.new_context(ignore_https_errors=True, viewport={"width": 1360, "height": 850}).new_page()
    page.set_default_timeout(60_000)
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("request", lambda sent: sent.url.startswith(api.url) or faults.append(sent.url))

    def visit(path, user="admin"):
        page.goto(api.url + path)
        page.get_by_label("Name").fill(user)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()
        expect(page.get_by_role("button", name="Log out")).to_be_visible()
        return page

    yield visit
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{request.node.name}.png"))
    page.context.close()
    assert faults == []
