"""Faulty readings, from the file to the plan and back to their confirmation."""

import numpy as np
import pandas as pd
import pytest

import core as tf
from core.arrays import DAY, HOUR
from core.cli.main import main
from core.errors import InputError
from core.io.gauges.options import GaugeOptions
from core.io.tracks.options import TrackOptions
from core.times import to_epoch_seconds
from core.workspace.building import build_scenario
from core.workspace.log.copying import copy_inputs
from core.workspace.log.entries import Reading
from core.workspace.log.file_inputs import add_files, read_input_file
from core.workspace.log.flags import get_accepted_readings, get_input_statuses
from core.workspace.log.gauge_inputs import add_readings, list_readings
from core.workspace.log.recording import confirm_entry, retract_entry
from core.workspace.log.setting_inputs import add_settings
from core.workspace.workspace import Workspace
from tests.io.feeds.mock_feeds import set_wall_clock
from tests.workspace.inputs import CASES_DIRECTORY, NOW, READINGS_FILE, TRACK_FILE, build_hourly_csv

CONTROL = [760, 1220, 1680, 2760, 3589]  # the first three releases, the peak release and the peak inflow


def load_scenario(case, **fields):
    return tf.Scenario(
        tf.storm(TRACK_FILE), readings=tf.readings(CASES_DIRECTORY / f"readings-{case}.csv"), **fields
    )


def summarise_plan(scenario):
    release_cms = scenario.release().outcome.release_cms
    return [*release_cms[:3], release_cms.max(), scenario.inflow().peak_cms]


def format_notes(scenario):
    return " ".join(map(str, (*scenario.list_inflow_messages(), *scenario.list_release_messages())))


def add_paths(workspace, *paths):
    files = [
        read_input_file(path.name, path.read_bytes(), None, TrackOptions(), GaugeOptions()) for path in paths
    ]
    add_files(workspace, files)
    return workspace


def start_watch(case):
    return add_paths(Workspace(), TRACK_FILE, CASES_DIRECTORY / f"readings-{case}.csv")


def test_good_readings_raise_no_flag():
    scenario = load_scenario("good")
    assert not scenario.flags
    assert summarise_plan(scenario) == pytest.approx(CONTROL, abs=1)


@pytest.mark.parametrize(
    ("case", "phrases"),
    [
        ("level-slip", ["level of 231.74 m", "241.74 m, is used instead"]),
        ("level-stops", ["241.74 m, is estimated", "01:00"]),
        ("inflow-spike", ["inflow of 6,864 m³/s", "1,713 m³/s, is used instead"]),
        ("inflow-stuck", ["104 m³/s", "stuck", "1,713 m³/s, is used instead"]),
        ("release-spike", ["release of 30,000 m³/s", "300 m³/s, is used instead"]),
        ("one-row-misdated", ["2026-08-10T10:00", "do not change the issue time"]),
        ("forecast-rows-marked", []),
        ("flagged-bad", ["inflow of 3,400 m³/s", "marks the value as bad", "predicted inflow is used"]),
        ("all-zero-last", ["level of 0.00 m", "predicted inflow is used"]),
    ],
)
def test_fault_gives_control_plan_from_file_and_in_watch(case, phrases):
    for scenario in (load_scenario(case), build_scenario(start_watch(case))):
        assert scenario.now == NOW
        assert summarise_plan(scenario) == pytest.approx(CONTROL, rel=0.1)
        assert [phrase for phrase in phrases if phrase not in format_notes(scenario)] == []


def test_dead_rain_gives_plan_without_rain_column():
    scenario = load_scenario("rain-dead")
    without_rain = scenario.but(readings=scenario.readings.drop(columns="rain_mm"))
    assert summarise_plan(scenario) == pytest.approx(summarise_plan(without_rain), rel=0.02)
    assert "the inflow rises with no rain" in format_notes(scenario)


def test_estimated_inflow_is_labelled():
    kinds = load_scenario("inflow-spike").inflow().table().set_index("time")["kind"]
    assert kinds[NOW - HOUR : NOW + HOUR].tolist() == ["measured", "estimated", "predicted"]


def test_level_is_carried_past_last_reading_with_predicted_inflow():
    readings = tf.readings(READINGS_FILE)
    scenario = tf.Scenario(tf.storm(TRACK_FILE), readings=readings.iloc[:-3], at=NOW)
    assert readings["level_m"].iloc[[-4, -1]].tolist() == [240.49, 241.74]
    assert scenario.operation.level_m == pytest.approx(241.74, abs=0.3)
    assert scenario.but(readings=scenario.readings[["level_m"]]).operation.level_m == 240.49


@pytest.mark.parametrize("key", ["2026-08-07T15:00+08:00", (NOW, "inflow_cms")])
def test_confirmed_readings_are_used(key):
    scenario = load_scenario("inflow-spike")
    assert scenario.inflow().peak_cms < 4000
    assert scenario.but(confirmed_readings=[key]).measurements["inflow_cms"].iloc[-1] == 6864


@pytest.mark.parametrize("keys", ["2026-08-07T07:00", [(NOW, "inflow")], ["soon"], [None], 7])
def test_invalid_confirmed_readings_are_rejected(keys):
    with pytest.raises(InputError):
        load_scenario("good", confirmed_readings=keys)


def test_setting_that_contradicts_readings_is_used_with_warning():
    scenario = load_scenario("good", level_m=204.27)
    assert scenario.operation.level_m == 204.27
    assert "The level is given as 204.27 m" in format_notes(scenario)
    assert "is given as" not in format_notes(scenario.but(level_m=241.75))


def test_mistyped_level_in_watch_is_flagged_until_confirmed():
    workspace = start_watch("good")
    add_settings(workspace, {"level": "214.74"})
    entry_id = workspace.log.revision
    assert get_input_statuses(workspace)[entry_id] == "flagged"
    assert build_scenario(workspace).operation.level_m == 241.74
    assert np.isnan(get_accepted_readings(workspace)["level_m"].iloc[-1])

    confirm_entry(workspace, entry_id)
    assert get_input_statuses(workspace)[entry_id] == "active"
    assert build_scenario(workspace).operation.level_m == 214.74
    add_settings(workspace, {"level": "204.74"})
    assert build_scenario(workspace).operation.level_m == 241.74


def test_confirmation_survives_longer_file_but_not_retraction():
    workspace = start_watch("inflow-spike")
    file_id = workspace.log.revision
    confirm_entry(workspace, file_id)
    table = tf.readings(CASES_DIRECTORY / "readings-inflow-spike.csv")
    add_readings(workspace, list_readings(table.iloc[1:]), source="later.csv")
    assert build_scenario(workspace).measurements["inflow_cms"].iloc[-1] == 6864
    retract_entry(workspace, file_id)
    assert build_scenario(workspace).measurements["inflow_cms"].iloc[-1] == pytest.approx(1716, abs=25)


def test_confirmation_in_trial_is_saved_with_its_reading():
    watch = start_watch("good")
    trial = Workspace(watch.log, is_watch=False, min_entry_id=1000)
    add_settings(trial, {"inflow_now": "6864"})
    confirm_entry(trial, trial.log.revision)
    copy_inputs(trial.log, trial.local_entries, watch)
    assert build_scenario(watch).measurements["inflow_cms"].iloc[-1] == 6864


def test_misdated_row_moves_now_only_once_confirmed():
    workspace = start_watch("one-row-misdated")
    assert workspace.log.now == NOW
    confirm_entry(workspace, workspace.log.revision)
    assert workspace.log.now == build_scenario(workspace).now == np.datetime64("2026-08-10T10:00")


def test_watch_never_stores_reading_dated_after_wall_clock(monkeypatch):
    set_wall_clock(monkeypatch, NOW - 2 * HOUR)
    workspace = add_paths(Workspace(), TRACK_FILE)
    messages = add_readings(workspace, list_readings(tf.readings(READINGS_FILE)), source="readings.csv")
    assert [message.values["rows"] for message in messages if message.code == "readings_in_future"] == [2]
    assert workspace.log.get_readings_table("shihmen").index[-1] == pd.Timestamp(NOW - 2 * HOUR)
    with pytest.raises(InputError, match="after the present time"):
        add_readings(workspace, [Reading(to_epoch_seconds(NOW + DAY), "level_m", 241)], source="late.csv")


def test_typed_level_is_not_outdated_by_rejected_reading():
    workspace = add_paths(Workspace(is_watch=False), TRACK_FILE)
    add_settings(workspace, {"level": "241.2"})
    add_readings(workspace, [Reading(to_epoch_seconds(NOW), "level_m", 24.12)], source="late.csv")
    assert build_scenario(workspace).operation.level_m == 241.2


def test_rain_file_with_marked_forecast_rows_gives_readings_and_forecast(tmp_path):
    path = tmp_path / "rain.csv"
    path.write_bytes(
        build_hourly_csv(NOW + 2 * HOUR, 4, rain_mm=[5, 6, 20, 30], kind=["observed"] * 2 + ["forecast"] * 2)
    )
    inputs = build_scenario(add_paths(Workspace(), TRACK_FILE, path)).inflow().inputs
    assert (np.nansum(inputs.measured_rain_mm), np.nansum(inputs.forecast_rain_mm)) == (11, 50)


def test_release_command_names_flag_and_accepts_confirmation(capsys):
    arguments = ["release", str(TRACK_FILE), "--measured", str(CASES_DIRECTORY / "readings-level-slip.csv")]
    assert main(arguments) == 0
    assert "--confirm-reading 2026-08-07T07:00Z" in capsys.readouterr().err
    assert main([*arguments, "--confirm-reading", "2026-08-07T07:00Z"]) == 0
    assert "The level, 231.74 m, is the reading" in capsys.readouterr().err
    assert main([*arguments, "--confirm-reading", "2026-08-07T15:00"]) == 0
    assert "no reading at 7 Aug 15:00 UTC to confirm" in capsys.readouterr().err
