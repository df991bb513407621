"""A watch from its first bulletin to its review, on the command line."""

import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import core as tf
from core.arrays import DAY, HOUR
from core.cli.main import main
from core.paths import ROOT
from core.records.site import Records
from core.times import UTC_DISPLAY_ZONE
from core.workspace.log.event_file import read_event_file
from core.workspace.log.input_log import InputLog
from core.workspace.watch.records import build_example_watch, list_saved_watch_files, merge_saved_readings
from core.workspace.watch.review import compare_releases
from pages.sections.watch.charts import build_issued_forecasts_chart, build_releases_chart
from tests.charts import assert_table_matches_traces
from tests.io.feeds.mock_feeds import START, build_cwa_kmz, set_wall_clock

pytestmark = pytest.mark.slow


@pytest.fixture
def input_directory(tmp_path, monkeypatch):
    """A directory with four bulletins, a rain forecast, and readings to 2 h after the last bulletin.

    The wall clock is a month later.
    """
    set_wall_clock(monkeypatch, START + 30 * DAY)
    for step in range(4):
        (tmp_path / f"{step}.kmz").write_bytes(build_cwa_kmz(step))
    rain_times = pd.date_range(START + 48 * HOUR, periods=6, freq="6h", tz="UTC")
    pd.DataFrame({"time": rain_times, "rain_mm": [20, 60, 150, 120, 40, 10]}).to_csv(
        tmp_path / "rain.csv", index=False
    )
    hours = pd.date_range(START, periods=21, freq="h", tz="UTC")
    gauges = {"rain_mm": 1.0, "inflow_cms": np.linspace(40, 140, 21), "release_cms": 30, "level_m": 243.5}
    pd.DataFrame({"time": hours} | gauges).to_csv(tmp_path / "gauges.csv", index=False)
    return tmp_path


@pytest.fixture
def run_watch_add(input_directory, run_watch):
    """A function that runs `watch add`. Its arguments may name files in `input_directory`."""

    def run_command(*arguments, event="a.tfevent"):
        resolved_arguments = [
            input_directory / argument if (input_directory / str(argument)).exists() else argument
            for argument in arguments
        ]
        return run_watch("add", input_directory / event, *resolved_arguments)

    return run_command


def read_forecasts(path):
    return read_event_file(path).log.get_forecasts("shihmen")


def test_watch_add_issues_one_forecast_per_bulletin_singly_or_batched(run_watch_add, input_directory, cli):
    for step in range(4):
        run_watch_add(f"{step}.kmz")
    run_watch_add("3.kmz", "1.kmz", "0.kmz", "2.kmz", event="b.tfevent")
    incremental, batched = (cli("watch", "history", input_directory / f"{name}.tfevent") for name in "ab")
    assert list(incremental.columns[:3]) == ["issue_time", "peak_cms", "peak_time"]
    assert incremental["issue_time"].tolist() == [f"2030-08-05T{hour:02}:00:00Z" for hour in (0, 6, 12, 18)]
    assert incremental.equals(batched)


def test_watch_add_is_idempotent_and_order_independent(run_watch_add, input_directory, cli):
    names = ["0.kmz", "1.kmz", "2.kmz", "3.kmz", "rain.csv", "gauges.csv"]
    run_watch_add(*names)
    history = cli("watch", "history", input_directory / "a.tfevent")
    assert "Nothing has changed" in run_watch_add(*names)
    assert cli("watch", "history", input_directory / "a.tfevent").equals(history)
    for seed in range(3):
        for name in np.random.default_rng(seed).permutation(names):
            run_watch_add(name, event=f"{seed}.tfevent")
        assert cli("inflow", input_directory / f"{seed}.tfevent").equals(
            cli("inflow", input_directory / "a.tfevent")
        )


def test_watch_add_prints_order_or_reason_for_none(run_watch_add, input_directory):
    assert "An order needs the level" in run_watch_add("0.kmz", "1.kmz")
    output = run_watch_add("--level-m", 244.5)
    release_cms = read_forecasts(input_directory / "a.tfevent")[-1].release_cms[0]
    assert f"\nRelease {release_cms:,.0f} m³/s from 5 Aug 06:00 UTC" in output
    assert "next decision at 09:00.\nFor study, not an operating order." in output


def test_watch_add_saves_single_fix_and_exits_with_cause(input_directory, write_file, capsys):
    fix = write_file("fix.csv", b"name,time,lat,lon,pressure_hpa\nAlba,2030-08-05T00:00Z,20,132,950\n")
    assert main(["watch", "add", str(input_directory / "a.tfevent"), str(fix)]) == 5
    assert "No forecast can be made for Alba 2030. " in capsys.readouterr().err
    assert len(read_event_file(input_directory / "a.tfevent").log.storm) == 1


def test_issued_forecasts_are_immutable_and_late_ones_are_marked(run_watch_add, input_directory):
    run_watch_add("0.kmz", "2.kmz")
    before = read_forecasts(input_directory / "a.tfevent")
    run_watch_add("1.kmz", "gauges.csv", "rain.csv")
    after = read_forecasts(input_directory / "a.tfevent")
    assert [forecast for forecast in after if forecast in before] == before
    assert [forecast.time for forecast in after if forecast.is_late] == ["2030-08-05T06:00:00"]


def test_commands_on_event_file_reproduce_issued_forecast(run_watch_add, input_directory, cli):
    run_watch_add("0.kmz", "1.kmz", "2.kmz", "3.kmz", "gauges.csv", "--floor-m", 241)
    run_watch_add("rain.csv")
    event = input_directory / "a.tfevent"
    *_, at_bulletin, _, newest = read_forecasts(event)
    assert newest.time == "2030-08-05T20:00:00"
    assert cli("inflow", event)["inflow_cms"].tolist() == newest.inflow_cms
    assert cli("inflow", event, "--at", at_bulletin.time)["inflow_cms"].tolist() == at_bulletin.inflow_cms
    plan = cli("release", event)
    assert plan["release_cms"].tolist() == newest.release_cms
    assert plan["level_m"].min() >= 241
    assert tf.open_event(event).inflow().table()["inflow_cms"].tolist() == newest.inflow_cms
    assert len(cli("track", event)) > 4 and len(cli("analogs", event)) == 10 and len(cli("forecast", event))


def test_peak_change_is_attributed_to_changed_inputs(run_watch_add, input_directory):
    run_watch_add("0.kmz", "1.kmz")
    assert "the rain forecast" in run_watch_add("rain.csv")
    run_watch_add("2.kmz", "3.kmz", "gauges.csv", "--rain-mm", 900)
    *_, before, after = forecasts = read_forecasts(input_directory / "a.tfevent")
    assert [set(forecast.causes) for forecast in forecasts[:3]] == [set(), {"track"}, {"rain"}]
    assert set(after.causes) == {"gauges", "rain"}
    assert sum(after.causes.values()) == pytest.approx(after.peak_cms - before.peak_cms, abs=0.05)
    assert after.causes["rain"] > 500


def test_briefing_starts_with_decision_state_change_and_note(run_watch_add, input_directory, capsys):
    remark_options = ["--note", "<i>Tell</i> the city", "--decided-cms", 200]
    run_watch_add("0.kmz", "1.kmz", "2.kmz", "3.kmz", "gauges.csv", *remark_options)
    assert main(["briefing", str(input_directory / "a.tfevent")]) == 0
    opening_html = capsys.readouterr().out.split("<body>")[1].split("is predicted")[0]
    for expected in (
        "243.50 m",
        "% full",
        "21 mm",
        "the forecast of",
        "&lt;i&gt;Tell",
        "Decision: release 200",
    ):
        assert expected in opening_html


def test_watch_review_scores_each_lead_against_readings(run_watch_add, input_directory, cli):
    run_watch_add("0.kmz", "1.kmz", "--level-m", 244, "--decided-cms", 75)
    run_watch_add("gauges.csv")
    first, second, _ = forecasts = read_forecasts(input_directory / "a.tfevent")
    errors = [
        forecast.to_table().set_index("time").at[forecast.at + 3 * HOUR, "inflow_cms"] - cms
        for forecast, cms in ((first, 55), (second, 85))
    ]
    review = cli("watch", "review", input_directory / "a.tfevent").set_index("lead_h")
    assert review["forecasts"].to_dict() == {1: 2, 3: 2, 6: 2, 12: 2}
    assert review.at[3, "rmse_cms"] == pytest.approx(np.hypot(*errors) / 2**0.5, abs=0.01)
    assert review.at[3, "persistence_rmse_cms"] == 15
    releases = cli("watch", "review", input_directory / "a.tfevent", "--releases").set_index("time")
    assert releases.loc["2030-08-05T07:00:00Z"].tolist() == [second.release_cms[0], 75, 30]
    log = read_event_file(input_directory / "a.tfevent").log
    readings, remarks = log.get_readings_table("shihmen"), log.get_remarks("shihmen")
    assert_table_matches_traces(build_issued_forecasts_chart(forecasts, readings, "Review", UTC_DISPLAY_ZONE))
    assert_table_matches_traces(
        build_releases_chart(compare_releases(forecasts, remarks, readings), "Releases", UTC_DISPLAY_ZONE)
    )


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (build_cwa_kmz(4, storms=[("波拉", "BORA", 9)]), [], "follows Alba 2030"),
        (b"not a table", [], "cannot be read"),
        (b"time,rain_mm\n2030-08-05T07:00Z,3\n2030-08-05T08:00Z,4", [], "Set --as to one of these: readings"),
        (b"time,rain_mm\n2031-08-05T07:00Z,3\n2031-08-05T08:00Z,4", [], "12 days"),
        (build_cwa_kmz(2), ["--rain-mm", "-4"], "between 0 and"),
    ],
    ids=["other-storm", "unparsable", "ambiguous-rain", "misdated-rain", "negative-setting"],
)
def test_watch_add_leaves_file_unchanged_on_invalid_input(
    run_watch_add, input_directory, cli_error, content, arguments, message
):
    run_watch_add("0.kmz", "1.kmz")
    saved = (input_directory / "a.tfevent").read_bytes()
    (input_directory / "invalid").write_bytes(content)
    assert message in cli_error(
        "watch", "add", input_directory / "a.tfevent", input_directory / "invalid", *arguments
    )
    assert (input_directory / "a.tfevent").read_bytes() == saved


def test_watch_rejects_non_event_file_and_newer_format(run_watch_add, input_directory, cli_error):
    rain = (input_directory / "rain.csv").read_bytes()
    assert "not a TyphoonFlow event" in cli_error(
        "watch", "add", input_directory / "rain.csv", input_directory / "0.kmz"
    )
    assert (input_directory / "rain.csv").read_bytes() == rain
    run_watch_add("0.kmz")
    with closing(sqlite3.connect(input_directory / "a.tfevent")) as database:
        database.execute("PRAGMA user_version = 3")
    assert "later release" in cli_error("watch", "history", input_directory / "a.tfevent")


def test_concurrent_writers_lose_no_entries(input_directory):
    command = [sys.executable, "-m", "core", "watch", "add", input_directory / "a.tfevent"]
    writers = [
        subprocess.Popen([*command, input_directory / f"{step}.kmz", "--note", f"by {step}"], cwd=ROOT)
        for step in range(3)
    ]
    assert [writer.wait() for writer in writers] == [0] * 3
    log = read_event_file(input_directory / "a.tfevent").log
    assert len(log.storm.bulletins) == 3
    assert {entry.payload.text for entry in log.get_remarks("shihmen")} == {"by 0", "by 1", "by 2"}


KILL_DURING_SAVE_SCRIPT = """
import os, sys, pathlib
from core.workspace.log import event_file
from core.workspace.log.entries import Remark, build_entry

def write_and_kill(*arguments, write=event_file._write_entries):
    write(*arguments)
    os.kill(os.getpid(), 9)

event_file._write_entries = write_and_kill
with event_file.edit_event_file(pathlib.Path(sys.argv[1])) as workspace:
    for index in range(600):  # more than SQLite's cache, so that the file itself is being written
        workspace.append(build_entry("note", Remark(f"{index:010000}")))
"""


def test_event_file_rolls_back_after_kill_during_save(run_watch_add, input_directory, cli):
    run_watch_add("0.kmz", "1.kmz")
    event = input_directory / "a.tfevent"
    history, saved = cli("watch", "history", event), event.read_bytes()
    assert subprocess.run(
        [sys.executable, "-c", KILL_DURING_SAVE_SCRIPT, event], cwd=ROOT, check=False
    ).returncode
    assert event.read_bytes() != saved
    assert cli("watch", "history", event).equals(history)
    assert event.read_bytes() == saved


def test_watch_keep_adds_readings_to_records(run_watch_add, run_watch, input_directory, no_records):
    run_watch_add("0.kmz", "gauges.csv")
    assert "not in the archive yet" in run_watch("keep", input_directory / "a.tfevent")
    existing = pd.DataFrame({"inflow_cms": [7.0]}, pd.DatetimeIndex([START]))
    hourly = merge_saved_readings(Records(existing, existing), list_saved_watch_files("Shihmen")).hourly
    assert hourly["inflow_cms"].tolist() == [7, *range(45, 141, 5)]
    assert hourly["rain_mm"].sum() == 21


def test_watch_review_and_keep_omit_rejected_reading(
    run_watch_add, run_watch, input_directory, cli, no_records
):
    gauges = pd.read_csv(input_directory / "gauges.csv")
    gauges.loc[12, "inflow_cms"] = 9000
    gauges.to_csv(input_directory / "gauges.csv", index=False)
    run_watch_add("0.kmz", "gauges.csv")
    assert cli("watch", "review", input_directory / "a.tfevent")["lead_h"].tolist() == [1, 3, 6]
    run_watch("keep", input_directory / "a.tfevent")
    assert pd.read_csv(list_saved_watch_files("Shihmen")[0])["inflow_cms"].max() == 140


def test_example_watch_builds_without_records(no_records):
    assert len({forecast.time for forecast in InputLog(build_example_watch()).get_forecasts("shihmen")}) > 12


def test_real_fung_wong_bulletins_give_same_history_singly_or_batched(
    samples, run_watch_add, input_directory, cli
):
    bulletins = samples / "cwa-kmz-bulletins-2025.zip"
    with zipfile.ZipFile(bulletins) as archive:
        for name in sorted(
            name for name in archive.namelist() if name.startswith("2025-11") and name > "2025-11-10T12"
        ):
            run_watch_add(archive.extract(name, input_directory / "late"), "--storm", "Fung-wong")
    run_watch_add(*sorted((input_directory / "late").iterdir()), "--storm", "Fung-wong", event="b.tfevent")
    history = cli("watch", "history", input_directory / "a.tfevent")
    assert len(history) > 12
    assert history.equals(cli("watch", "history", input_directory / "b.tfevent"))
