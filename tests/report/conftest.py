import shutil

import pytest


@pytest.fixture(scope="session")
def browser(unavailable):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        unavailable("chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """Opens HTML files in one browser profile. A script error or a request fails the test."""
    context = browser.new_context(viewport={"width": 1440, "height": 900}, offline=True)
    faults = []

    def on_console(message):
        if message.type == "error":
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith(("file:", "data:", "blob:")):
            faults.append(request.url)

    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", on_console)
    context.on("request", on_request)

    def open_file(path):
        page = context.new_page()
        page.goto(path.as_uri())
        return page

    yield open_file
    context.close()
    assert not faults
