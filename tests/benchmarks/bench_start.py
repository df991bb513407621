"""The cold start in a real browser, and the server's time for the first use of each page."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from app import PAGES
from core.paths import get_data_directory
from core.reporting.charts import theme
from core.reporting.charts.maps import NO_TILES
from tests.benchmarks.streamlit_client import connect_client
from tests.browser.driver import Tab, launch_chromium, run_dashboard

BARE_MAP_SCRIPT = f"""
import pydeck, streamlit as st
dot = pydeck.Layer("ScatterplotLayer", [{{"at": [0, 0]}}], get_position="at", radius_min_pixels=20,
                   get_fill_color={theme.to_rgba(theme.INTENSITY[4])})
st.pydeck_chart(pydeck.Deck([dot], map_style={NO_TILES!r}))
"""
THINK_TIME_S = 8  # time that the first user spends on the first page
STORMS = ("Soudelor 2015", "Megi 2016", "Dujuan 2015", "Soulik 2013")


def time_cold_start(browser, directory, *command):
    start = time.perf_counter()
    with run_dashboard(directory, *command) as url:
        tab = Tab(browser, url)
        tab.page.goto(url)
        assert tab.has_map_colour(theme.INTENSITY[4])
        seconds = time.perf_counter() - start
        tab.page.context.close()
    return seconds


def time_pages(url, storm, pages, think_time_s=0):
    with connect_client(url) as client:
        client.open_page("", f"storm={storm}")
        time.sleep(think_time_s)
        for page in pages:
            client.open_page(page)
        return client.latencies_s[1:]


def benchmark_first_page_loads():
    """Compare each page's first load with later loads, each by a new client with another storm."""
    pages = [page.script for group in PAGES.values() for page in group][1:]
    with run_dashboard(get_data_directory()) as url:
        first_latencies_s = time_pages(url, STORMS[0], pages, THINK_TIME_S)
        later_latencies_s = [time_pages(url, storm, pages) for storm in STORMS[1:]]
    for page, first_s, *later_s in zip(pages, first_latencies_s, *later_latencies_s, strict=True):
        yield f"The first use of `{page}`", "a later one", first_s, statistics.median(later_s)


def run_benchmarks():
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        (script := Path(directory, "bare.py")).write_text(BARE_MAP_SCRIPT)
        browser = launch_chromium(playwright)
        baseline_command = (sys.executable, "-m", "streamlit", "run", script)
        start_times_s = [
            (time_cold_start(browser, directory), time_cold_start(browser, directory, baseline_command))
            for _ in range(3)
        ]
    measured_s, baseline_s = map(min, zip(*start_times_s, strict=True))
    yield "Cold start to the first drawn map", "a bare page with one pydeck chart", measured_s, baseline_s
    yield from benchmark_first_page_loads()
