import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pandas as pd
import pytest

import core as tf
from core.arrays import HOUR
from core.cli.main import main
from core.workspace.log.entries import Remark
from core.workspace.log.event_file import decode_event, edit_event_file, encode_event, read_event_file
from core.workspace.log.gauge_inputs import add_rain_forecast
from core.workspace.log.serialization import decode_log, encode_log
from tests.workspace.inputs import NOW

FORMAT_1_FILE = Path(__file__).with_name("format-1.tfevent")
FORMAT_2_FILE = Path(__file__).with_name("format-2.tfevent")


def execute_sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def copy_event(source, directory):
    return Path(shutil.copyfile(source, directory / source.name))


def test_read_event_file_loads_all_format_1_data(cli):
    log = read_event_file(FORMAT_1_FILE).log
    readings, (remark,) = log.get_readings_table("shihmen"), log.get_remarks("shihmen")
    assert (log.storm.label, len(log.storm.bulletins), len(readings)) == ("Alba 2030", 4, 21)
    assert str(remark.valid_time) == "2030-08-05T20:00:00"
    assert remark.payload == Remark("Gates checked", "Night shift", 200)
    assert cli("watch", "history", FORMAT_1_FILE)["version"].tolist() == ["0.2.0"] * 5
    scenario = tf.open_event(FORMAT_1_FILE)
    assert (scenario.floor_m, scenario.operation.level_m) == (241, 243.5)
    assert scenario.hydrologic_inputs.rain_forecast.sum().item() == pytest.approx(400, abs=0.1)


@pytest.mark.slow
def test_format_1_reproduces_released_results_and_migrates_on_first_write(tmp_path, cli, capsys):
    event_path = copy_event(FORMAT_1_FILE, tmp_path)
    history, inputs = cli("watch", "history", event_path), cli("watch", "inputs", event_path)
    # The peak inflow and the sum of the hourly releases that release 0.2.0 gives for this file.
    for at, expected in (
        (None, (3179.4, 75810.0)),
        ("2030-08-05T06:00", (1740.1, 40090.0)),
        ("2030-08-05T19:00", (2726.1, 57820.0)),
    ):
        scenario = tf.open_event(event_path, at)
        actual = scenario.inflow().peak_cms, scenario.release().table()["release_cms"].sum()
        assert actual == pytest.approx(expected, abs=0.1)
    assert inputs["kind"].tolist() == ["bulletin", "readings", "setting", "rain-forecast", "decision"]
    assert event_path.read_bytes() == FORMAT_1_FILE.read_bytes()

    assert main(["watch", "add", str(event_path), "--note", "Migrated"]) == 0
    assert "New forecasts: 1" in capsys.readouterr().out
    assert execute_sql(event_path, "PRAGMA user_version") == [(2,)]
    assert cli("watch", "history", event_path)[:-1].equals(history)
    migrated_inputs = cli("watch", "inputs", event_path)[:-1]
    assert migrated_inputs.drop(columns="recorded_at").equals(inputs.drop(columns="recorded_at"))


def test_read_event_file_loads_format_2_entry_kinds():
    log = read_event_file(FORMAT_2_FILE).log
    assert {entry.kind for entry in log.entries} == {
        *("fixes", "bulletin", "readings", "rain", "rain-forecast", "setting", "decision", "note"),
        *("forecast", "retraction", "restoration"),
    }
    assert decode_event(FORMAT_2_FILE.read_bytes(), "event") == log.entries
    scenario = tf.open_event(FORMAT_2_FILE)
    assert (scenario.floor_m, len(scenario.storm.bulletins)) == (241, 1)
    assert [(flag.column, flag.value) for flag in scenario.flags] == [("level_m", 243)]
    assert scenario.but(confirmed_readings=[scenario.now]).operation.level_m == 243
    assert scenario.hydrologic_inputs.rain_forecast.sum().item() == 240


def test_log_and_event_encodings_round_trip():
    entries = read_event_file(FORMAT_2_FILE).log.entries
    assert decode_log(encode_log(entries)) == decode_event(encode_event(entries), "event") == entries


def test_issued_forecast_is_encoded_with_stored_keys():
    entry = read_event_file(FORMAT_2_FILE).log.get_forecast_entries("shihmen")[0]
    assert {"chance", "made_late", "sources"} <= json.loads(entry.data).keys()
    assert json.loads(msgspec.json.encode(entry.payload)) == json.loads(entry.data)


def test_event_file_deduplicates_payloads(tmp_path):
    event_path = tmp_path / "event"
    for rain_mm in (20, 1, 20):
        with edit_event_file(event_path) as workspace:
            add_rain_forecast(
                workspace, pd.DataFrame({"rain_mm": rain_mm}, [NOW, NOW + HOUR]), source="rain.csv"
            )
    assert execute_sql(event_path, "SELECT count(*) FROM log") == [(3,)]
    assert execute_sql(event_path, "SELECT count(*) FROM payloads") == [(2,)]


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM payloads",
        'UPDATE payloads SET data = CAST(\'{"type":"readings"}\' AS BLOB)',
        'UPDATE log SET fields = CAST(\'{"kind":"fixes","renamed":1}\' AS BLOB)',
        "CREATE VIEW extra AS SELECT 1",
    ],
)
def test_damaged_event_file_raises_input_error(tmp_path, cli_error, statement):
    event_path = copy_event(FORMAT_2_FILE, tmp_path)
    execute_sql(event_path, statement)
    assert "damaged" in cli_error("inflow", event_path)
    with pytest.raises(tf.InputError, match="damaged"):
        decode_event(event_path.read_bytes(), "event")


@pytest.mark.parametrize("text", ["250", "abc"])
def test_format_1_invalid_setting_is_listed_but_unused(tmp_path, cli, text):
    event_path = copy_event(FORMAT_1_FILE, tmp_path)
    execute_sql(event_path, f"UPDATE entries SET data = CAST(replace(data, '\"241\"', '\"{text}\"') AS BLOB)")
    assert f"Lowest level allowed, m: {text}" in cli("watch", "inputs", event_path)["summary"].tolist()
    scenario = tf.open_event(event_path)
    assert scenario.limits.floor_m == 240 and "is not used" in tf.notes_of(scenario)[0]
