"""CWA's rain grids as the rain forecast of an event, a command and a Python scenario."""

import logging
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

import core as tf
from core.arrays import DAY, HOUR
from core.cli.main import main
from core.io.gauges.options import GaugeOptions
from core.io.rain_grids.reader import read_rain_grids
from core.io.tracks.options import TrackOptions
from core.workspace.building import build_scenario
from core.workspace.log.file_inputs import add_files, read_input_file
from core.workspace.log.rain_grid_inputs import add_rain_grids
from core.workspace.log.recording import retract_entry
from core.workspace.workspace import Workspace
from tests.io.rain_grids.files import GRID_LAT, build_rain_grid, build_rain_grid_issue
from tests.io.tracks.files import make_zip
from tests.workspace.inputs import LAST_FIX, TRACK_FILE, build_rain_csv

ISSUE = build_rain_grid_issue(LAST_FIX, [6, 60, 120])
ISSUE_HOURLY_MM = [1] * 6 + [10] * 6 + [20] * 6


def add_named_files(workspace, files, content=None, **options):
    parsed = [
        read_input_file(name, data, content, TrackOptions(), GaugeOptions()) for name, data in files.items()
    ]
    return add_files(workspace, parsed, **options)


def get_hourly_mm(workspace):
    return build_scenario(workspace).hydrologic_inputs.rain_forecast.iloc[:, 0].round(6).tolist()


def write_files(directory, files):
    for name, data in files.items():
        (directory / name).write_bytes(data)
    return [directory / name for name in files]


@pytest.fixture
def workspace():
    workspace = Workspace()
    add_named_files(workspace, {TRACK_FILE.name: TRACK_FILE.read_bytes()})
    return workspace


@pytest.mark.parametrize(
    "batches",
    [
        [ISSUE],
        [{"grids.zip": make_zip(ISSUE)}],
        [{name: data} for name, data in ISSUE.items()],
        [{name: data} for name, data in reversed(ISSUE.items())],
    ],
    ids=["together", "zip", "in order", "reversed"],
)
def test_grids_of_one_issue_form_one_forecast(workspace, batches):
    for files in batches:
        add_named_files(workspace, files)
    assert get_hourly_mm(workspace) == ISSUE_HOURLY_MM
    log = workspace.log
    assert [log.get_status(entry) for entry in log.select("rain-forecast")].count("active") == 1
    assert [message.code for message in add_named_files(workspace, batches[0])] == ["duplicate_input"]


def test_newer_issue_overrides_and_its_retraction_restores(workspace):
    add_named_files(workspace, ISSUE)
    add_named_files(workspace, build_rain_grid_issue(LAST_FIX + 6 * HOUR, [30]))
    assert get_hourly_mm(workspace) == [1] * 3 + [5] * 6 + [20] * 6
    retract_entry(workspace, workspace.log.revision)
    assert get_hourly_mm(workspace) == ISSUE_HOURLY_MM


@pytest.mark.parametrize("age", [6 * HOUR, 5 * DAY])
def test_older_issue_added_later_changes_no_covered_hour(workspace, age):
    add_named_files(workspace, ISSUE)
    messages = add_named_files(workspace, {"old.json": build_rain_grid(LAST_FIX, 600, LAST_FIX - 9 * HOUR)})
    messages += add_named_files(workspace, build_rain_grid_issue(LAST_FIX - age, [0]))
    assert get_hourly_mm(workspace)[-18:] == ISSUE_HOURLY_MM
    assert sum(get_hourly_mm(workspace)) == sum(ISSUE_HOURLY_MM)
    assert sum("from before the issue" in str(message) for message in messages) == 2


def test_grids_do_not_merge_with_a_table_or_with_the_entry_that_they_correct(workspace):
    add_named_files(workspace, {"rain.csv": build_rain_csv(10)}, "rain-forecast")
    add_named_files(workspace, ISSUE)
    assert get_hourly_mm(workspace) == ISSUE_HOURLY_MM
    add_named_files(workspace, build_rain_grid_issue(LAST_FIX, [12]), replaces=(workspace.log.revision,))
    assert get_hourly_mm(workspace) == [2] * 6


def test_feed_stores_an_issue_once_and_never_replaces_an_upload(workspace):
    def poll(files):
        return add_rain_grids(workspace, read_rain_grids(make_zip(files)), source="feed", is_feed=True)

    poll(ISSUE)
    revision = workspace.log.revision
    poll(ISSUE)
    assert workspace.log.revision == revision
    add_named_files(workspace, build_rain_grid_issue(LAST_FIX, [12]))
    messages = poll(build_rain_grid_issue(LAST_FIX + 6 * HOUR, [600]))
    assert get_hourly_mm(workspace) == [2] * 6 + ISSUE_HOURLY_MM[6:]
    assert messages[0].code == "feed_rain_unused"


def test_hours_without_a_grid_keep_the_estimate_from_the_track(workspace):
    estimated = build_scenario(workspace).inflow().table().set_index("time")["rain_mm"]
    start = estimated.idxmax().to_datetime64().astype("datetime64[s]") - 9 * HOUR
    add_named_files(workspace, build_rain_grid_issue(start, [6, None, 6]))
    rain_mm = build_scenario(workspace).inflow().table().set_index("time")["rain_mm"]
    gap = slice(start + 7 * HOUR, start + 12 * HOUR)
    assert rain_mm[start + HOUR : start + 6 * HOUR].tolist() == [1] * 6
    assert rain_mm[gap].sum() == pytest.approx(estimated[gap].sum(), rel=0.05)
    assert rain_mm[gap].sum() > 30


def test_grid_of_another_storm_is_rejected(workspace):
    with pytest.raises(tf.InputError, match="more than 12 days from the storm"):
        add_named_files(workspace, build_rain_grid_issue(LAST_FIX - 40 * DAY, [6]))


def test_grid_is_rejected_as_readings(workspace, tmp_path, cli_error):
    grid_path, zip_path = write_files(
        tmp_path, {"a.json": build_rain_grid(LAST_FIX, 6), "a.zip": make_zip(ISSUE)}
    )
    with pytest.raises(tf.InputError, match="a forecast and not readings"):
        add_named_files(workspace, ISSUE, "readings")
    with pytest.raises(tf.InputError, match="a forecast and not readings"):
        tf.readings(zip_path)
    assert "a forecast and not readings" in cli_error("inflow", TRACK_FILE, "--measured", grid_path)


def test_option_and_python_reader_accept_several_grids_or_a_zip(tmp_path, cli, cli_error):
    *paths, zip_path, csv_path = write_files(
        tmp_path, ISSUE | {"grids.zip": make_zip(ISSUE), "rain.csv": build_rain_csv(10)}
    )
    rain_mm = tf.rain_forecast(paths)
    assert rain_mm["rain_mm"].tolist() == pytest.approx(ISSUE_HOURLY_MM)
    assert rain_mm.equals(tf.rain_forecast(str(zip_path)))
    expected_cms = tf.Scenario(tf.storm(TRACK_FILE), rain_forecast=rain_mm).inflow().table()["inflow_cms"]
    options = [f"--rain-forecast={path}" for path in paths]
    assert cli("inflow", *options, TRACK_FILE)["inflow_cms"].equals(expected_cms)
    assert cli("inflow", "--rain-forecast", zip_path, TRACK_FILE)["inflow_cms"].equals(expected_cms)
    assert "rain.csv is not one of CWA's" in cli_error(
        "inflow", TRACK_FILE, *options, "--rain-forecast", csv_path
    )


def test_python_reader_averages_over_the_given_reservoir(tmp_path, shihmen, caplog):
    southern = replace(
        shihmen, model=replace(shihmen.model, site=structs.replace(shihmen.model.site, lat=23))
    )
    (path,) = write_files(tmp_path, {"a.json": build_rain_grid(LAST_FIX, GRID_LAT)})
    with caplog.at_level(logging.WARNING):
        assert tf.rain_forecast(path, southern).sum().item() == pytest.approx(23, abs=0.01)
        assert caplog.text == ""
        assert tf.rain_forecast(path).sum().item() == pytest.approx(24.645, abs=0.01)
    assert "the rain is that of Shihmen" in caplog.text


@pytest.mark.slow
def test_grids_with_the_measured_rain_halve_the_forecast_for_gaemi(samples, tmp_path):
    """This tests the path from grid to inflow with perfect rain. It says nothing of CWA's skill."""
    at, directory = np.datetime64("2024-07-24T00:00:00"), samples.parent / "data" / "shihmen-2023-2024"
    readings = pd.concat(
        [tf.readings(directory / f"{name}-2024.txt", **{name: "VALUE"}) for name in ("rain", "inflow")],
        axis=1,
        sort=True,
    ).loc[at - 3 * DAY : at + 2 * DAY]
    with zipfile.ZipFile(samples.parent / "facts" / "cwa-bulletins-2024.zip") as bulletins:
        storm = tf.storm(bulletins.extract("2024-07-24T083407.json", tmp_path), which="Gaemi")
    totals_mm = readings["rain_mm"][at + HOUR :].to_numpy().reshape(8, 6).sum(axis=1)
    rain_mm = tf.rain_forecast(write_files(tmp_path, build_rain_grid_issue(at, totals_mm)), "shihmen")
    scenario, measured_peak_cms = tf.Scenario(storm, at=at, readings=readings), readings["inflow_cms"].max()
    assert scenario.inflow().peak_cms > 1.8 * measured_peak_cms
    assert scenario.but(rain_forecast=rain_mm).inflow().peak_cms == pytest.approx(measured_peak_cms, rel=0.1)


@pytest.mark.slow
def test_watch_add_accumulates_grids_in_the_event_file(tmp_path):
    event_path = tmp_path / "storm.tfevent"
    first_path, *other_paths = write_files(tmp_path, ISSUE)
    for paths in ([TRACK_FILE, *other_paths], [first_path]):
        assert main(["watch", "add", str(event_path), *map(str, paths)]) == 0
    rain_mm = tf.open_event(event_path).hydrologic_inputs.rain_forecast
    assert rain_mm[0].tolist() == pytest.approx(ISSUE_HOURLY_MM)
