"""A complete watch update from mock feeds on loopback, and the load time of a long and a short event."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from core.arrays import HOUR
from core.io.tracks.reader import read_tracks
from core.times import read_wall_clock
from core.workspace.building import build_scenario
from core.workspace.log.event_file import edit_event_file, read_event_file
from core.workspace.log.gauge_inputs import add_readings, list_readings
from core.workspace.log.track_inputs import add_track
from core.workspace.watch.issuing import issue_forecasts
from tests.benchmarks.timing import measure_min_seconds, run_python
from tests.io.feeds.mock_feeds import FEED_PATHS, build_cwa_kmz, build_wra_json, serve_mock_feeds

RUN_COMMANDS_SCRIPT = """
import sys
from core.cli.main import main
sys.exit(any(main([*command.split(), sys.argv[1]]) for command in sys.argv[2:]))
"""


def build_bulletin(hour, start):
    """Build a KMZ bulletin. The storm drifts north slowly, so the 200th bulletin still heads for Taiwan."""
    return build_cwa_kmz(0, start + hour * HOUR, (("艾芭", "ALBA", 0.01 * hour),))


def write_event(path, bulletin_count, start):
    """Add a bulletin and a row of readings for each hour, and issue a forecast for each."""
    with edit_event_file(path) as workspace:
        for hour in range(bulletin_count):
            (storm,) = read_tracks(build_bulletin(hour, start)).tracks
            add_track(workspace, storm, source="CWA", is_feed=True)
            row = pd.DataFrame({"inflow_cms": 120, "level_m": 243.1}, [start + hour * HOUR])
            add_readings(workspace, list_readings(row), source="WRA", is_feed=True)
        assert len(issue_forecasts(workspace)[0]) == bulletin_count


def time_update(path, start, bulletin_count, commands):
    """Time an update whose feeds supply a new bulletin and readings, and so a new forecast and plan."""
    updated_path = path.with_stem("updated")

    def run_update():
        shutil.copy(path, updated_path)
        run_python("-c", RUN_COMMANDS_SCRIPT, updated_path, *commands)

    with pytest.MonkeyPatch.context() as monkeypatch, serve_mock_feeds(monkeypatch) as server:
        server.responses["/kmz"] = 200, build_bulletin(bulletin_count, start)
        server.responses[FEED_PATHS["WRA"]] = 200, build_wra_json(start + bulletin_count * HOUR)
        seconds = measure_min_seconds(run_update)
    forecasts = read_event_file(updated_path).log.get_forecasts("shihmen")
    assert len(forecasts) == bulletin_count + 1 and forecasts[-1].release_cms
    return seconds


def load_event(path):
    workspace = read_event_file(path)
    return build_scenario(workspace).inflow(), workspace.log.get_forecasts("shihmen")


def run_benchmarks():
    start = np.datetime64(read_wall_clock().astype("datetime64[h]"), "s") - 20 * HOUR
    with tempfile.TemporaryDirectory() as directory:
        short_path, long_path = Path(directory, "short.tfevent"), Path(directory, "long.tfevent")
        write_event(short_path, 20, start)
        write_event(long_path, 200, start - 180 * HOUR)
        yield (
            "Opening an event with 200 bulletins, to its forecast and history",
            "one with 20",
            measure_min_seconds(lambda: load_event(long_path), 7),
            measure_min_seconds(lambda: load_event(short_path), 7),
        )
        import_s = measure_min_seconds(lambda: run_python("-c", "import torch, tslearn.metrics"))
        for task, commands in (
            ("`watch update`: feeds, 1,000 members and plan, whole process", ["watch update"]),
            ("`watch update` and `briefing` in one process", ["watch update", "briefing"]),
        ):
            yield (
                task,
                "importing torch and tslearn.metrics",
                time_update(short_path, start, 20, commands),
                import_s,
            )
