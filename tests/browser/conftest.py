"""Headless Chromium. Playwright is imported only when a test runs, so collection works without it."""

import shutil

import pytest


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        # With none on PATH, this is the one that `playwright install` fetched.
        launched = playwright.chromium.launch(executable_path=next(filter(None, map(shutil.which, names)), None))
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A laptop-sized page in a context of its own. `page.errors` and `page.urls` list its errors and requests."""
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        page = context.new_page()
        page.errors, page.urls = [], []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: page.urls.append(request.url))
        yield page
