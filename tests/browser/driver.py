"""Helpers that start the dashboard and control it in Chromium."""

import io
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from core.paths import ROOT

GRID_ROW_PX = 33
CHROMIUM_COMMANDS = ("chromium-headless-shell", "chromium", "google-chrome")  # The first starts fastest.
# Without a GPU, repainting the spinners and rasterising the maps take most of the browser's CPU time.
DISABLE_ANIMATIONS_JS = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("*, ::before, ::after { animation: none !important; transition: none !important; }");
    document.adoptedStyleSheets.push(sheet);
}"""
# A map still builds its layers and shaders, and raises its errors. Only its pixels are missing.
DISABLE_WEBGL_DRAWING_JS = """
for (const method of ["drawArrays", "drawElements", "drawArraysInstanced", "drawElementsInstanced"]) {
    WebGL2RenderingContext.prototype[method] = () => {};
}"""


def find_chromium():
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, CHROMIUM_COMMANDS)), None)


def launch_chromium(playwright):
    return playwright.chromium.launch(executable_path=find_chromium(), args=["--enable-unsafe-swiftshader"])


@contextmanager
def run_dashboard(data_directory, command=(sys.executable, "-m", "core"), cwd=ROOT, port=0):
    """Start a server and yield its URL. If `port` is 0, a free port is used."""
    if not port:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
    options = [f"--server.port={port}", "--server.headless=true"]
    environment = os.environ | {"TYPHOONFLOW_DATA": str(data_directory)}
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen(
        [*command, *options], cwd=cwd, env=environment, stdout=subprocess.DEVNULL
    ) as process:
        try:
            _wait_until_healthy(url, process)
            yield url
        finally:
            process.terminate()


def _wait_until_healthy(url, process):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(3000):
        assert process.poll() is None, "the server stopped"
        try:
            return opener.open(f"{url}/_stcore/health").close()
        except OSError:
            time.sleep(0.02)
    raise TimeoutError("the server did not start")


class Tab:
    """One user's session.

    `page` is the Playwright page; `errors` collects external requests and script errors. `init_scripts`
    run before each document loads.
    """

    def __init__(self, browser, url, theme="light", size=(1366, 768), locale="en-GB", init_scripts=()):
        self.url, self.errors = url, []
        context = browser.new_context(
            viewport={"width": size[0], "height": size[1]}, color_scheme=theme, locale=locale
        )
        context.set_default_timeout(60_000)
        for script in init_scripts:
            context.add_init_script(script)
        self.page = context.new_page()
        context.route(
            lambda address: address.startswith("http") and not address.startswith(url), self._block_request
        )
        self.page.on("pageerror", lambda error: self.errors.append(f"script error: {error}"))

    def _block_request(self, route):
        self.errors.append(f"external request: {route.request.url}")
        route.abort()

    def open(self, path=""):
        self.page.goto(f"{self.url}/{path}")
        self.page.locator("h2").first.wait_for()
        return self.wait_until_idle()

    def navigate(self, group, title):
        """Open the page `title` from the menu, which preserves the session.

        `group` is "" for a top-level page.
        """
        if not group:
            self.page.get_by_test_id("stTopNavLink").filter(has_text=title).locator(
                "visible=true"
            ).first.click()
            return self.wait_until_idle()
        self.page.get_by_test_id("stTopNavSection").filter(has_text=group).last.click()
        self.page.get_by_test_id("stTopNavDropdownLink").filter(has_text=title).locator(
            "visible=true"
        ).first.click()
        return self.wait_until_idle()

    def upload_storm(self, content):
        if "/storm" not in self.page.url:
            self.navigate("Track", "Storm")
        self.page.get_by_role("tab", name="Upload a track").click()
        self.page.locator("input[type=file]").set_input_files(
            {"name": "storm.txt", "mimeType": "text/plain", "buffer": content}
        )
        self.page.get_by_text("now follows").wait_for()
        return self.wait_until_idle()

    def upload(self, label, name, content):
        """Upload `content` as the file `name` to the uploader with `label`."""
        uploader = self.page.get_by_test_id("stFileUploader").filter(has_text=label)
        uploader.locator("input[type=file]").set_input_files(
            {"name": name, "mimeType": "text/plain", "buffer": content}
        )
        self.page.get_by_text(name).first.wait_for()
        return self.wait_until_idle()

    def open_tab(self, name):
        self.page.get_by_role("tab", name=name).click()
        return self.wait_until_idle()

    def click(self, label):
        self.page.get_by_role("button", name=label).locator("visible=true").first.click()
        return self.wait_until_idle()

    def type_in_grid(self, row, column, column_count, text):
        """Type in the last visible table editor, whose columns must be about equally wide."""
        grid = self.page.get_by_test_id("stDataFrame").locator("visible=true").last
        x = (column + 0.6) / column_count * grid.bounding_box()["width"]
        grid.evaluate("grid => grid.scrollIntoView({block: 'center'})")
        self.wait_until_idle()
        field = self.page.locator("#portal textarea")
        selected = grid.locator(f'td[aria-selected="true"][id="glide-cell-{column + 1}-{row}"]')
        for _ in range(5):  # The grid can miss a click while it is scrolling or taking the focus.
            grid.click(position={"x": x, "y": GRID_ROW_PX * (row + 1.5)}, delay=50)
            if self.wait_until_idle() and selected.count():
                break
        assert selected.count()
        if not field.count():  # A click opens a cell only if it was already selected.
            self.page.keyboard.press("Enter")
        field.fill(text)
        field.press("Enter")
        grid.locator("td").filter(has_text=text).first.wait_for(state="attached")
        return self.wait_until_idle()

    def type(self, label, text):
        field = self.page.get_by_role("spinbutton", name=label)
        field.fill(text)
        field.press("Enter")
        return self.wait_until_idle()

    def wait_until_idle(self):
        """Wait until the script has been idle for 400 ms, then assert that it raised no exception."""
        self.page.evaluate(
            """async () => {
                for (let idleCount = 0, pollCount = 0; idleCount < 8 && pollCount < 2400; pollCount++) {
                    await new Promise((resolve) => setTimeout(resolve, 50));
                    const isIdle = document.querySelector('[data-test-script-state="notRunning"]')
                        && !document.querySelector('[data-testid="stSkeleton"]');
                    idleCount = isIdle ? idleCount + 1 : 0;
                }
            }"""
        )
        assert self.page.get_by_test_id("stException").all_inner_texts() == []
        return self

    @property
    def text(self):
        return self.page.get_by_test_id("stMain").inner_text()

    def has_map_colour(self, colour, index=0):
        """Return whether pydeck map `index` has pixels of `colour`.

        A broken deck is blank and raises no error.
        """
        expected_rgb = np.array(list(bytes.fromhex(colour[1:])))
        for _ in range(200):
            screenshot = self.page.get_by_test_id("stDeckGlJsonChart").nth(index).screenshot()
            pixels = np.asarray(Image.open(io.BytesIO(screenshot)).convert("RGB"))
            if (abs(pixels - expected_rgb).max(axis=-1) < 12).sum() > 30:
                return True
            self.page.wait_for_timeout(50)
        return False

    def download(self, label, index=0):
        """Click a button, and return the file's name and bytes."""
        with self.page.expect_download() as download_info:
            self.page.get_by_role("button", name=label).locator("visible=true").nth(index).click()
        return download_info.value.suggested_filename, Path(download_info.value.path()).read_bytes()
