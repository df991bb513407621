"""Regenerate the screenshots in the docs, with an empty data directory."""

import io
import tempfile

from PIL import Image
from playwright.sync_api import sync_playwright

from core.paths import ROOT
from tests.browser.driver import Tab, launch_chromium, run_dashboard

SCREENSHOTS = {
    "overview": ("", 800),
    "som": ("som", 920),
    "reservoir": ("reservoir", 850),
}

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as data_directory,
        run_dashboard(data_directory) as url,
        sync_playwright() as playwright,
    ):
        browser = launch_chromium(playwright)
        for name, (path, height) in SCREENSHOTS.items():
            page = Tab(browser, url, size=(1366, height)).open(path).page
            page.wait_for_timeout(2000)
            image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
            image.quantize(method=Image.Quantize.MAXCOVERAGE).save(
                ROOT / f"docs/images/{name}.png", optimize=True
            )
