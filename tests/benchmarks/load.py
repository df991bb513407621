"""Load test of 40 users against a server started on loopback: `python -m tests.benchmarks.load [SECONDS]`."""

import contextlib
import itertools
import os
import random
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil

from core.paths import get_data_directory
from core.reporting.exports.tables import encode_csv
from core.reservoir.reservoir import load_bundled_reservoir
from core.tracks.embedded import load_embedded_archive
from core.tracks.table import build_track_export_table
from tests.benchmarks.streamlit_client import connect_client
from tests.browser.driver import run_dashboard
from tests.storms import make_straight_track

USER_COUNT = 40
DEFAULT_DURATION_S = 180
# The user indices of each role. Uploaders browse too, as do all other users.
TRAINERS = range(4)
FITTER = 4
UPLOADERS = range(5, 15)
LARGE_UPLOADERS = range(5, 8)
THINK_TIME_RANGE_S = (4, 12)  # between two clicks
RAMP_UP_S = 20
LARGE_FILE_MB = 20
PAGES = ("", "inflow", "reservoir", "storm", "forecast", "analogs", "som", "events", "compare", "report")
FEITSUI_QUERY = "name=Feitsui&lat=24.917&lon=121.717&area_km2=303"
FEITSUI_FILES = ("hourly-2023.csv", "hourly-2024.csv", "rain-2022.txt", "inflow-2022.txt")
MAX_MEMORY_MB, MAX_SLOWDOWN = 1500, 3


def iter_clicks(client, first_page_index):
    """Cycle through `PAGES` indefinitely, and advance the time on each. Yield after every click."""
    for page_index in itertools.count(first_page_index):
        client.open_page(PAGES[page_index % len(PAGES)])
        yield
        client.advance_time(1)
        yield


def build_large_csv():
    """Repeat the embedded archive to about `LARGE_FILE_MB` of CSV."""
    archive_table = build_track_export_table(load_embedded_archive().tracks)
    copy_count = round(LARGE_FILE_MB * 1e6 / len(encode_csv(archive_table)))
    return encode_csv(
        pd.concat(
            archive_table.assign(storm_id=archive_table["storm_id"] + f"-{copy_index}")
            for copy_index in range(copy_count)
        )
    )


def run_browsing_user(client, user_index, storm_id, deadline, large_csv):
    """Browse until `deadline`. Each page must name this user's upload, and no other user's."""
    upload_name = f"Private{user_index}x" if user_index in UPLOADERS else None
    expected_names = {upload_name.encode()} if upload_name else set()
    rng = random.Random(user_index)
    time.sleep(rng.uniform(0, RAMP_UP_S))
    client.open_page(
        "storm", f"storm={storm_id}&mode=forecast" + ("&storm_tab=upload" if upload_name else "")
    )
    if upload_name:
        track = make_straight_track((18 + user_index / 4, 135), (27, 115), name=upload_name)
        client.upload_file("A track file", "own.csv", encode_csv(build_track_export_table([track])))
    if user_index in LARGE_UPLOADERS:
        client.upload_file("A track file", "large.csv", large_csv + "\n" * user_index)
        assert client.find_element("selectbox", "Which of the"), "the large file was not read"
    for _ in iter_clicks(client, user_index):
        page_bytes = b"".join(element.SerializeToString() for element in client.elements)
        assert set(re.findall(rb"Private\d+x", page_bytes)) == expected_names
        assert b"Feitsui" not in page_bytes
        if time.monotonic() > deadline:
            return
        time.sleep(rng.uniform(*THINK_TIME_RANGE_S))


def run_training_user(client, deadline):
    """Train repeatedly until `deadline`. Return each run's score table; all must be equal."""
    client.open_page("forecast", "view=train")
    tables = []
    while time.monotonic() < deadline:
        client.click_button("Train and compare")
        client.wait_for_job()
        tables.append(client.find_element("dataframe").arrow_data.data)
        time.sleep(THINK_TIME_RANGE_S[1])
    return tables


def run_fitting_user(client):
    client.open_page("own_reservoir", FEITSUI_QUERY)
    for name in FEITSUI_FILES:
        client.upload_file(
            "Rain and inflow records", name, (get_data_directory() / "feitsui" / name).read_bytes()
        )
    client.click_button("Fit the model")
    client.wait_for_job()
    assert client.find_element("button", "Forecast with it"), "the fit gave no model"


def run_user_session(url, user_index, storm_id, deadline, large_csv):
    """Run the role of `user_index`, and return its latencies and score tables."""
    with connect_client(url) as client:
        if user_index in TRAINERS:
            return client.latencies_s, run_training_user(client, deadline)
        if user_index == FITTER:
            run_fitting_user(client)
        else:
            run_browsing_user(client, user_index, storm_id, deadline, large_csv)
        return client.latencies_s, []


def measure_single_user_latencies(url, storm_ids):
    """Visit every page once per storm. The first round warms up the server, and is discarded."""
    rounds = []
    for storm_id in storm_ids:
        with connect_client(url) as client:
            client.open_page("", f"storm={storm_id}&mode=forecast")
            list(itertools.islice(iter_clicks(client, 0), 2 * len(PAGES)))
            rounds.append(client.latencies_s)
    return [latency_s for latencies_s in rounds[1:] for latency_s in latencies_s]


def measure_memory_mb():
    """Return the memory of the server and its workers, counting shared pages once."""
    total_bytes = 0
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            memory_info = process.memory_full_info()
            total_bytes += getattr(memory_info, "pss", memory_info.rss)
    return total_bytes / 1e6


def run_concurrent_sessions(url, storm_ids, large_csv, duration_s):
    """Run a session per user. Return all latencies, all score tables, and a memory sample per second."""
    deadline = time.monotonic() + duration_s
    latencies_s, score_tables, memory_samples_mb = [], [], []
    with ThreadPoolExecutor(USER_COUNT) as pool:
        futures = [
            pool.submit(run_user_session, url, user_index, storm_ids[user_index], deadline, large_csv)
            for user_index in range(USER_COUNT)
        ]
        while not all(future.done() for future in futures):
            memory_samples_mb.append(measure_memory_mb())
            time.sleep(1)
    for future in futures:
        session_latencies_s, session_tables = future.result()
        latencies_s += session_latencies_s
        score_tables += session_tables
    return latencies_s, score_tables, memory_samples_mb


def print_report(latencies_s, single_user_s, score_tables, memory_samples_mb):
    median_s, p90_s = statistics.median(latencies_s), statistics.quantiles(latencies_s, n=10)[-1]
    slowdown, sample_count = median_s / single_user_s, len(memory_samples_mb)
    quarter_bounds = [quarter * sample_count // 4 for quarter in range(5)]
    peaks_mb = [max(memory_samples_mb[start:stop]) for start, stop in itertools.pairwise(quarter_bounds)]
    print(f"{len(latencies_s)} clicks in {sample_count} s, with no error and no data shared between users")
    print(f"Median latency {median_s:.2f} s, or {slowdown:.1f} times a single user's {single_user_s:.2f} s")
    print(f"90th percentile {p90_s:.2f} s; maximum {max(latencies_s):.1f} s")
    print(f"{len(score_tables)} training runs gave {len(set(score_tables))} distinct results")
    print("Peak memory in each quarter of the run, MB:", *(f"{peak_mb:.0f}" for peak_mb in peaks_mb))


def main(duration_s):
    """Return exit code 1 if training is not reproducible, or the memory or latency limit is exceeded."""
    if not (get_data_directory() / "feitsui").is_dir():
        sys.exit("The fit needs Feitsui's records. Download them on the Data page.")
    storm_ids = [flood.record.storm_id for flood in load_bundled_reservoir().model.floods[-USER_COUNT:]]
    large_csv = build_large_csv()
    with run_dashboard(get_data_directory()) as url:
        single_user_s = statistics.median(measure_single_user_latencies(url, storm_ids[:4]))
        latencies_s, score_tables, memory_samples_mb = run_concurrent_sessions(
            url, storm_ids, large_csv, duration_s
        )
    print_report(latencies_s, single_user_s, score_tables, memory_samples_mb)
    return int(
        len(set(score_tables)) != 1
        or max(memory_samples_mb) > MAX_MEMORY_MB
        or statistics.median(latencies_s) > MAX_SLOWDOWN * single_user_s
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as store_directory:
        os.environ["TYPHOONFLOW_KEPT"] = store_directory
        sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else DEFAULT_DURATION_S))
