"""Widget latency in a real browser, compared with baseline pages that have the same figures or one line."""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from playwright.sync_api import sync_playwright
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from core.reporting.charts.maps import encode_land_json
from tests.browser.driver import Tab, launch_chromium, run_dashboard

BARE_PAGE_COMMAND = (sys.executable, "-m", "streamlit", "run", Path(__file__).with_name("bare_page.py"))
STEP_COUNT = 5
# A rerun lasts from the key press until the last message arrives and the browser's long tasks end.
TIMING_SCRIPT = """
const markBusyUntil = (until) => (window.busyUntil = Math.max(window.busyUntil ?? 0, until));
document.addEventListener("keydown", () => (window.keyPressTime = performance.now()), true);
new PerformanceObserver((tasks) => {
    for (const task of tasks.getEntries()) markBusyUntil(task.startTime + task.duration);
}).observe({ type: "longtask" });
window.WebSocket = class extends WebSocket {
    constructor(...args) {
        super(...args);
        const markNextFrame = () => requestAnimationFrame(() => markBusyUntil(performance.now()));
        this.addEventListener("message", () => {
            window.lastMessageTime = performance.now();
            requestAnimationFrame(markNextFrame);
        });
    }
};
"""
IS_IDLE_SCRIPT = """lastMessageTime > keyPressTime && busyUntil > lastMessageTime
    && performance.now() > busyUntil + 400
    && document.querySelector('[data-test-script-state="notRunning"]')"""
FIGURE_SIZES_SCRIPT = """[...document.querySelectorAll(".stPlotlyChart, .stDeckGlJsonChart")]
    .map((figure) => ({ width: figure.clientWidth, height: figure.clientHeight }))"""
# The page, the widget label, and the first number to enter (None for a slider).
INTERACTIONS = [
    *((page, "Now", None) for page in ("overview", "inflow", "reservoir", "storm", "forecast")),
    *((page, "Now", None) for page in ("analogs", "som", "report")),
    ("events", "Came within", None),
    ("inflow", "Rain total", 400),
    ("reservoir", "Level", 238),
]


class FigureRecorder:
    """A recorder of the charts and maps that the server sends to a browser tab."""

    def __init__(self, page):
        self.page, self.frames = page, []
        page.on("websocket", lambda socket: socket.on("framereceived", lambda data: self.frames.append(data)))

    def list_figures(self):
        """List the figures of the last run in page order, with their rendered sizes."""
        by_hash, by_delta_path = {}, {}
        for message in map(ForwardMsg.FromString, self.frames):
            if message.HasField("new_session"):
                by_delta_path = {}
            element = by_hash.setdefault(message.ref_hash or message.hash, message).delta.new_element
            if spec := element.plotly_chart.spec or element.deck_gl_json_chart.json:
                is_map = element.HasField("deck_gl_json_chart")
                by_delta_path[tuple(message.metadata.delta_path)] = {"spec": spec, "is_map": is_map}
        sizes = self.page.evaluate(FIGURE_SIZES_SCRIPT)
        assert sizes, "the page has no chart or map"
        return [
            by_delta_path[delta_path] | {"size": size}
            for delta_path, size in zip(sorted(by_delta_path), sizes, strict=True)
        ]


def time_interaction(browser, url, path, label, first_number):
    """Return the median seconds per step, and the figures before the first step and after each one."""
    tab = Tab(browser, url)
    tab.page.add_init_script(TIMING_SCRIPT)
    recorder = FigureRecorder(tab.page)
    tab.open(path)
    widget = tab.page.get_by_role("slider" if first_number is None else "spinbutton", name=label).first
    durations_s, figures = [], [recorder.list_figures()]
    for step in range(STEP_COUNT):
        widget.focus()
        if first_number is None:
            widget.press("ArrowLeft" if label == "Came within" else "ArrowRight")
        else:
            widget.fill(str(first_number + step))
            widget.press("Enter")
        tab.page.wait_for_function(IS_IDLE_SCRIPT, polling=100)
        durations_s.append(tab.page.evaluate("(busyUntil - keyPressTime) / 1000"))
        figures.append(recorder.list_figures())
    tab.wait_until_idle().page.context.close()
    return statistics.median(durations_s), figures


def run_benchmarks(interactions=INTERACTIONS):
    with (
        tempfile.TemporaryDirectory() as directory,
        patch.dict(os.environ, FIGURE_RECORDING_DIRECTORY=directory),
        sync_playwright() as playwright,
        run_dashboard(directory) as url,
        run_dashboard(directory, BARE_PAGE_COMMAND) as bare_url,
    ):
        browser = launch_chromium(playwright)
        Path(directory, "land").write_bytes(encode_land_json())
        one_line_s, _ = time_interaction(browser, bare_url, "", "Now", None)
        for index, (page, label, first_number) in enumerate(interactions):
            path = f"{page.replace('overview', '')}?mode=forecast"
            measured_s, figures = time_interaction(browser, url, path, label, first_number)
            Path(directory, f"{index}.json").write_text(json.dumps(figures), "utf-8")
            bare_control = ("Now", None) if first_number is None else ("Number", 1)
            same_figures_s, _ = time_interaction(browser, bare_url, f"?recording={index}", *bare_control)
            task = f"Moving “{label}” on `{page}`"
            yield task, "a bare page with the same figures", measured_s, same_figures_s
            yield task, "a bare page with one Plotly line", measured_s, one_line_s
