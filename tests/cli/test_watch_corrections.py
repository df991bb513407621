"""Mistakes in a watch, and their correction on the command line."""

import itertools

import numpy as np
import pandas as pd
import pytest

import core as tf
from core.arrays import DAY, HOUR
from core.workspace.log.event_file import read_event_file
from tests.workspace.inputs import (
    CASES_DIRECTORY,
    LAST_FIX,
    NOW,
    READINGS_FILE,
    TRACK_FILE,
    build_hourly_csv,
    build_rain_csv,
    save_second_reservoir,
)

pytestmark = pytest.mark.slow

MISDATED_READING = build_hourly_csv(NOW + 3 * DAY, 2, level_m=241.8)  # A single row would not move now.
MISDATED_FIX = b"name,time,lat,lon,pressure_hpa,wind_ms\nTesta,2026-08-10T12:00Z,24.5,121.0,950,42\n"


def find_input_id(cli, event_path, source):
    return cli("watch", "inputs", event_path).query("source == @source")["id"].iloc[-1]


def test_watch_inputs_lists_source_times_and_status(event_path, cli):
    inputs = cli("watch", "inputs", event_path)
    assert ",".join(inputs.columns[:7]) == "id,kind,source,valid_time,available_at,recorded_at,status"
    assert inputs[["kind", "source", "valid_time", "status"]].to_numpy().tolist() == [
        ["fixes", "storm-live.csv", "2026-08-07T06:00:00Z", "active"],
        ["readings", "readings-good.csv", "2026-08-07T07:00:00Z", "active"],
    ]
    assert abs(pd.Timestamp.now("UTC") - pd.Timestamp(inputs["recorded_at"][0])) < pd.Timedelta(minutes=5)


@pytest.mark.parametrize(
    "contents",
    [
        (build_rain_csv(20), build_rain_csv(1)),
        tuple(build_hourly_csv(NOW, 3, inflow_cms=[900, 1200, cms]) for cms in (1700, 300)),
    ],
    ids=["rain", "readings"],
)
def test_watch_add_reactivates_superseded_file(event_path, run_watch, write_file, cli, contents):
    file_a, file_b = write_file("a.csv", contents[0]), write_file("b.csv", contents[1])
    run_watch("add", event_path, file_a)
    expected = cli("release", event_path)
    run_watch("add", event_path, file_b)
    assert not cli("release", event_path).equals(expected)
    run_watch("add", event_path, file_a)
    assert cli("release", event_path).equals(expected)
    assert "a.csv is already in use" in run_watch("add", event_path, file_a)
    assert cli("watch", "inputs", event_path)["status"].tolist()[2:] == ["superseded", "superseded", "active"]


def test_watch_add_logs_every_decision_at_system_time(event_path, run_watch, cli, monkeypatch):
    for hours, release_cms in enumerate((400, 600, 400), 1):
        for module in ("workspace", "log.recording"):
            monkeypatch.setattr(f"core.workspace.{module}.read_wall_clock", lambda h=hours: NOW + h * HOUR)
        run_watch("add", event_path, "--decided-cms", release_cms)
    decisions = cli("watch", "inputs", event_path).query("kind == 'decision'")
    assert decisions["summary"].str.extract(r"(\d+)")[0].tolist() == ["400", "600", "400"]
    expected_times = [f"2026-08-07T{hour:02}:00:00Z" for hour in (8, 9, 10)]
    assert decisions["valid_time"].tolist() == decisions["recorded_at"].tolist() == expected_times


def test_watch_add_replaces_file_reparsed_with_other_options(event_path, run_watch, write_file):
    naive_times_file = write_file(
        "levels.csv", b"time,level_m\n2026-08-07 07:00,243\n2026-08-07 08:00,243.2\n"
    )
    run_watch("add", event_path, naive_times_file)
    run_watch("add", event_path, naive_times_file, "--time-zone", "UTC")
    levels = tf.open_event(event_path).readings["level_m"]
    original = tf.readings(READINGS_FILE)["level_m"]
    assert levels.tolist() == [*original[:-1], 243, 243.2]

    rows = "".join(
        f"2026-08-{day:02}T{hour:02}:00Z,{mm}\n" for day, hour, mm in ((7, 18, 5), (8, 0, 9), (8, 6, 2))
    )
    rain = write_file("rain.csv", f"time,rain\n{rows}".encode())
    for options, total_mm in (([], 16), (["--rain-unit", "mm/h"], 96)):
        run_watch("add", event_path, rain, *options)
        rain_forecast = tf.open_event(event_path).hydrologic_inputs.rain_forecast
        assert rain_forecast.sum().item() == pytest.approx(total_mm)


@pytest.mark.parametrize(
    ("names", "lat", "wind_ms"), [(("first", "corrected"), 25.5, 42), (("corrected", "first"), 27.5, 50)]
)
def test_watch_add_prefers_later_recorded_bulletin_and_fix(run_watch, tmp_path, cli, names, lat, wind_ms):
    output = [
        run_watch("add", tmp_path / "event", CASES_DIRECTORY / f"bulletin-{name}.csv") for name in names
    ]
    assert "corrected" in output[1] and "New forecasts: 1" in output[1]
    assert cli("forecast", tmp_path / "event").set_index("lead_h").at[48, "lat"] == lat
    assert cli("track", tmp_path / "event")["wind_ms"][0] == wind_ms


def test_watch_add_applies_corrections_within_one_call(run_watch, tmp_path, cli):
    paths = [CASES_DIRECTORY / f"bulletin-{name}.csv" for name in ("first", "corrected", "first")]
    assert "Earlier ones are corrected" in run_watch("add", tmp_path / "event", *paths)
    assert cli("forecast", tmp_path / "event").set_index("lead_h").at[48, "lat"] == 27.5


@pytest.mark.parametrize("misdated_csv", [MISDATED_READING, MISDATED_FIX], ids=["reading", "fix"])
def test_watch_retract_of_misdated_input_restores_history_and_plan(
    event_path, run_watch, write_file, cli, misdated_csv
):
    history, plan = cli("watch", "history", event_path), cli("release", event_path)
    run_watch("add", event_path, write_file("mistake.csv", misdated_csv))
    assert tf.open_event(event_path).now > NOW + 2 * DAY
    assert "in force again" in run_watch("retract", event_path, find_input_id(cli, event_path, "mistake.csv"))
    assert cli("watch", "history", event_path).equals(history) and cli("release", event_path).equals(plan)
    assert cli("watch", "history", event_path, "--all")["status"].tolist() == ["active", "retracted"]


@pytest.mark.parametrize("misdated_csv", [MISDATED_READING, MISDATED_FIX], ids=["reading", "fix"])
def test_watch_retract_retimes_inputs_added_after_misdated_input(
    event_path, run_watch, write_file, cli, tmp_path, misdated_csv
):
    rain_file = write_file("rain.csv", build_rain_csv(15))
    later_arguments = [rain_file, "--floor-m", 241, "--level-m", 243, "--decided-cms", 500]
    control = write_file("control.tfevent", event_path.read_bytes())
    run_watch("add", control, *later_arguments)
    run_watch("add", event_path, write_file("mistake.csv", misdated_csv))
    run_watch("add", event_path, *later_arguments)
    run_watch("retract", event_path, find_input_id(cli, event_path, "mistake.csv"))
    for command in (["release"], ["release", "--at", NOW], ["watch", "history"]):
        assert cli(*command, event_path).equals(cli(*command, control))
    columns = ["kind", "valid_time", "available_at"]
    active_inputs = [
        cli("watch", "inputs", path).query("status == 'active'")[columns] for path in (event_path, control)
    ]
    assert active_inputs[0].to_numpy().tolist() == active_inputs[1].to_numpy().tolist()


def test_watch_undo_retracts_inputs_newest_first(event_path, run_watch, cli_error):
    for floor_m in (241, 242):
        run_watch("add", event_path, "--floor-m", floor_m)
    assert "Lowest level allowed, m: 242" in run_watch("undo", event_path)
    assert tf.open_event(event_path).floor_m == 241
    assert [run_watch("undo", event_path) for _ in range(3)][-1].count("storm-live.csv") == 1
    assert "no input to undo" in cli_error("watch", "undo", event_path)


def test_watch_confirm_restores_retracted_input(event_path, run_watch, cli, cli_error):
    plan, entry_id = cli("release", event_path), find_input_id(cli, event_path, "readings-good.csv")
    run_watch("retract", event_path, entry_id)
    assert tf.open_event(event_path).readings is None
    assert "already retracted" in cli_error("watch", "retract", event_path, entry_id)
    run_watch("confirm", event_path, entry_id)
    assert cli("release", event_path).equals(plan)
    assert "no input 99" in cli_error("watch", "retract", event_path, 99)


def test_rain_classification_is_independent_of_file_order(run_watch, write_file, cli, tmp_path):
    measured = write_file("measured.csv", build_hourly_csv(LAST_FIX, 12, rain_mm=np.tile([9, 4], 6)))
    forecast = write_file("forecast.csv", build_rain_csv(10))
    results = []
    for index, files in enumerate(itertools.permutations([TRACK_FILE, measured, forecast])):
        for file in files:
            run_watch("add", tmp_path / f"{index}.tfevent", file)
        results.append(cli("inflow", tmp_path / f"{index}.tfevent"))
    expected = cli("inflow", TRACK_FILE, "--measured", measured, "--rain-forecast", forecast)
    assert all(result.equals(expected) for result in results)


def test_measured_rain_after_last_fix_sets_now_in_any_order(run_watch, write_file, tmp_path):
    rain = write_file("rain.csv", build_hourly_csv(NOW, 30, rain_mm=np.tile([9, 4], 15)))
    for name, files in (("a", [rain, TRACK_FILE]), ("b", [TRACK_FILE, rain])):
        for file in files:
            run_watch("add", tmp_path / name, file)
        assert tf.open_event(tmp_path / name).readings["rain_mm"].sum() == 195
        assert read_event_file(tmp_path / name).log.now == NOW
        assert "Nothing has changed" in run_watch("add", tmp_path / name, rain)


def test_reparsed_file_preserves_times_of_later_inputs(run_watch, write_file, tmp_path):
    event_path = tmp_path / "event"
    flows = write_file("flows.csv", build_hourly_csv(NOW + 20 * HOUR, 2, inflow=[900, 800]))
    run_watch("add", event_path, TRACK_FILE, flows, "--flow-unit", "cfs")
    run_watch("add", event_path, write_file("rain.csv", build_hourly_csv(NOW + 20 * HOUR, 2, rain_mm=[9, 4])))
    run_watch("add", event_path, flows)
    assert tf.open_event(event_path).readings.iloc[-1].to_dict() == {"inflow_cms": 800, "rain_mm": 4}


def test_ambiguous_rain_is_flagged_until_confirmed(run_watch, write_file, cli, tmp_path):
    event_path = tmp_path / "event"
    run_watch(
        "add", event_path, write_file("rain.csv", build_hourly_csv(LAST_FIX + 3 * HOUR, 2, rain_mm=[9, 4]))
    )
    assert "not used yet" in run_watch("add", event_path, TRACK_FILE)
    run_watch(
        "add", event_path, write_file("level.csv", build_hourly_csv(LAST_FIX + 5 * HOUR, 1, level_m=243))
    )
    assert cli("watch", "inputs", event_path)["status"][0] == "flagged"
    assert "rain_mm" not in tf.open_event(event_path).readings
    run_watch("confirm", event_path, 1)
    assert tf.open_event(event_path).readings["rain_mm"].sum() == 13


def test_expired_rain_forecast_is_not_reclassified_as_readings(event_path, run_watch, write_file):
    rain = write_file("rain.csv", build_rain_csv(10))
    run_watch("add", event_path, rain)
    run_watch("add", event_path, write_file("level.csv", build_hourly_csv(NOW + 30 * HOUR, 1, level_m=243)))
    run_watch("add", event_path, rain)
    assert tf.open_event(event_path).readings["rain_mm"].last_valid_index() == NOW


def test_open_event_excludes_rain_of_unfinished_period(run_watch, write_file, tmp_path):
    rain = write_file(
        "rain.csv", b"time,rain_mm\n2026-08-06T18:00Z,30\n2026-08-07T00:00Z,12\n2026-08-07T06:00Z,60\n"
    )
    run_watch("add", tmp_path / "event", TRACK_FILE, rain)
    at = LAST_FIX - 2 * HOUR
    assert tf.open_event(tmp_path / "event", at).readings["rain_mm"][:at].sum() == 42
    assert tf.open_event(tmp_path / "event").readings["rain_mm"].sum() == 102


@pytest.mark.parametrize(
    ("option", "value", "expected"),
    [
        ("--floor-m", 250, "lowest level allowed, 250 m"),
        ("--floor-m", "abc", "--floor-m"),
        ("--level-m", 2417, "level must be between 195 m and 250 m"),
        ("--inflow-now-cms", "1e9", "--inflow-now-cms"),
        ("--agency", "JMA", "no bulletin from the agency 'JMA'"),
        ("--end-level-m", 230, "end level must be between"),
        ("--rain-high-mm", 400, "needs a low one"),
        ("--decided-cms", -5, "Release that was ordered"),
        ("--reservoir", "nowhere", "No reservoir 'nowhere'"),
    ],
)
def test_watch_add_rejects_invalid_setting_without_writing(event_path, cli_error, option, value, expected):
    saved = event_path.read_bytes()
    assert expected in cli_error("watch", "add", event_path, "--note", "Gates checked", option, value)
    assert event_path.read_bytes() == saved


def test_setting_invalidated_by_retraction_is_reported_unused(event_path, run_watch, cli):
    run_watch("add", event_path, "--rain-mm", 300)
    rain_id = find_input_id(cli, event_path, "typed")
    run_watch("add", event_path, "--rain-high-mm", 500)
    run_watch("retract", event_path, rain_id)
    assert "“High end of the range, mm” is not used" in tf.notes_of(tf.open_event(event_path))[0]


def test_watch_add_reports_new_event_and_creates_no_file_on_error(run_watch, cli_error, tmp_path):
    assert "Started a new event" in run_watch("add", tmp_path / "typo", "--note", "Hello")
    assert "Started a new event" not in run_watch("add", tmp_path / "typo", "--note", "Hello")
    cli_error("watch", "add", tmp_path / "rejected", "--floor-m", 250)
    assert "no event file" in cli_error("watch", "retract", tmp_path / "rejected", 1)
    assert [path.name for path in tmp_path.iterdir()] == ["typo"]


def test_watch_add_attributes_change_in_ordered_release(event_path, run_watch):
    output = run_watch("add", event_path, "--level-m", 241.7, "--ramp-cms-per-h", 100)
    before, after = read_event_file(event_path).log.get_forecasts("shihmen")
    change_cms = np.mean(after.release_cms[:3]) - np.mean(before.release_cms[:3])
    assert set(after.order_causes) == {"gauges", "settings"} and change_cms < -500
    assert sum(after.order_causes.values()) == pytest.approx(change_cms, abs=0.05)
    for expected in ("peak is unchanged", "went from 1,220 to", "241.74 m to 241.70 m", "Maximum ramp rate"):
        assert expected in output


def test_inputs_are_isolated_per_reservoir(event_path, run_watch, no_records, cli):
    save_second_reservoir(no_records)
    run_watch("add", event_path, "--floor-m", 241)
    plan = cli("release", event_path)
    assert cli("release", event_path, "--reservoir", "Twin", "--level-m", 243).equals(
        cli("release", TRACK_FILE, "--reservoir", "Twin", "--level-m", 243)
    )
    assert "another reservoir" in run_watch("add", event_path, "--reservoir", "Twin")
    assert (tf.open_event(event_path).readings, tf.open_event(event_path).floor_m) == (None, None)
    run_watch("add", event_path, "--reservoir", "default")
    assert cli("release", event_path).equals(plan)


@pytest.mark.parametrize("command", [["inflow"], ["watch", "inputs"], ["watch", "add"], ["watch", "update"]])
def test_unreadable_event_file_raises_input_error(event_path, cli_error, monkeypatch, command):
    def raise_permission_error(*_, **__):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(type(event_path), "open", raise_permission_error)  # File modes do not apply to root.
    input_files = [event_path] if command == ["watch", "add"] else []
    assert "Permission denied" in cli_error(*command, event_path, *input_files)
    with pytest.raises(tf.InputError, match="Permission denied"):
        tf.open_event(event_path)


def test_watch_add_reports_new_forecast_without_band_as_new(event_path, run_watch):
    output = run_watch("add", event_path, "--method", "fcc-best-3")
    assert "New forecasts: 1" in output and "in force again" not in output
