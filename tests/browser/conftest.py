"""Fixtures for a real server without records, and Chromium.

An external request or script error fails the test.
"""

import os

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.driver import (
    DISABLE_ANIMATIONS_JS,
    DISABLE_WEBGL_DRAWING_JS,
    Tab,
    find_chromium,
    launch_chromium,
    run_dashboard,
)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with run_dashboard(tmp_path_factory.mktemp("data")) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    if find_chromium() is None:
        message = "needs Chromium on PATH, or in the CHROMIUM variable"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(message)
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def create_tab(browser):
    """A function that opens a `Tab` for a new user. Its maps are blank unless `draws_maps` is true."""
    tabs = []

    def create(url, draws_maps=False, **options):
        scripts = [DISABLE_ANIMATIONS_JS] if draws_maps else [DISABLE_ANIMATIONS_JS, DISABLE_WEBGL_DRAWING_JS]
        tabs.append(Tab(browser, url, init_scripts=scripts, **options))
        return tabs[-1]

    yield create
    for browser_tab in tabs:
        browser_tab.page.context.close()
    assert [error for browser_tab in tabs for error in browser_tab.errors] == []


@pytest.fixture
def tab(request, create_tab, server):
    """A browser tab. Parametrise it indirectly with "dark" for the dark theme."""
    return create_tab(server, theme=getattr(request, "param", "light"))


@pytest.fixture
def map_tab(create_tab, server):
    """A browser tab that draws its maps, for tests that read their pixels or click them."""
    return create_tab(server, draws_maps=True)
