"""Each setting's validation, text form, option and line in the exports derive from one declaration."""

import html
import io

import numpy as np
import pandas as pd
import pytest

import core as tf
from core.cli.main import main
from core.io.tables.options import format_option_flag
from core.workspace.settings import SETTINGS
from core.workspace.validation import parse_settings
from tests.workspace.inputs import CASES_DIRECTORY, READINGS_FILE, TRACK_FILE

# A valid text other than the default, for every setting.
SAMPLE_VALUES = {
    "at": "2026-08-07T07:00",
    "mode": "forecast",
    "reveal": "true",
    "agency": "CWA",
    "analog_count": "7",
    "analog_method": "paper",
    "analog_seasons": "1990,2010",
    "analog_phase": "Neutral",
    "analog_by_strength": "true",
    "rain_mm": "612",
    "rain_high_mm": "834",
    "rain_basis": "mountain",
    "rain_blocks": "2026-08-07T12:00_77,2026-08-07T18:00_33.5",
    "replay_gauges": "true",
    "inflow_now_cms": "1650",
    "method": "fcc-best-3",
    "seed": "17",
    "threshold_cms": "1234",
    "second_threshold_cms": "2345",
    "north_km": "-75",
    "speed_factor": "1.3",
    "size_factor": "0.7",
    "rain_factor": "1.6",
    "level_m": "241.76",
    "release_now_cms": "321",
    "end_level_m": "243.9",
    "notice_h": "5",
    "share": "0.65",
    "full_level_m": "244.6",
    "floor_m": "239.3",
    "safe_release_cms": "1111",
    "ramp_cms_per_h": "555",
    "outlet_capacity": "200_456,245_9876",
    "schedule": "2026-08-07T09:00_789",
    "note": "Version 2.0",
}
BULLETIN_FILE = CASES_DIRECTORY / "bulletin-corrected.csv"


def create_event(path, *options):
    assert main(["watch", "add", *map(str, (path, TRACK_FILE, BULLETIN_FILE, READINGS_FILE)), *options]) == 0


@pytest.mark.parametrize("name", SETTINGS)
def test_setting_text_form_round_trips(name):
    setting = SETTINGS[name]
    assert setting.parse(SAMPLE_VALUES[name]) != setting.default
    assert setting.format(setting.parse(SAMPLE_VALUES[name])) == SAMPLE_VALUES[name]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in SETTINGS if name != "note"])
@pytest.mark.parametrize("text", ["-1e9", "nan", "1_2_3,", "<b>", "9" * 400])
def test_parse_settings_rejects_only_invalid_parameter(soudelor, shihmen, name, text):
    parameter = SETTINGS[name].parameter
    values, errors = parse_settings({parameter: text, "note": "valid"}, shihmen, soudelor)
    assert (values, list(errors)) == ({"note": "valid"}, [parameter])


@pytest.mark.parametrize(
    "changes",
    [
        {"reveal": "false"},
        {"seed": 1.5},
        {"analog_seasons": (2020,)},
        {"analog_count": True},
        {"rain_mm": "300"},
        {"share": None},
        {"level_m": float("nan")},
        {"at": "noon"},
        {"schedule": [("2015-08-07", 1, 2)]},
        {"schedule": [("2015-08-07", 1), ("2015-08-07T08:00+08:00", 2)]},
        {"outlet_capacity": 5},
        {"reservoir": 3},
    ],
    ids=str,
)
def test_scenario_names_field_with_invalid_value(soudelor, changes):
    with pytest.raises(tf.InputError, match=next(iter(changes))):
        tf.Scenario(soudelor, **changes)


def test_scenario_accepts_numpy_and_pandas_values(soudelor):
    scenario = tf.Scenario(
        soudelor,
        at=pd.Timestamp("2015-08-07 08:00+08:00"),
        seed=np.int64(3),
        reveal=np.True_,
        level_m=np.float32(243.5),
        outlet_capacity=np.array([[245, 9000], [200, 500]]),
        schedule=pd.Series([5], pd.DatetimeIndex(["2015-08-07"])).items(),
    )
    midnight = np.datetime64("2015-08-07T00:00")
    assert (scenario.at, scenario.seed, scenario.reveal, scenario.level_m) == (midnight, 3, True, 243.5)
    assert (scenario.outlet_capacity, scenario.schedule) == (((200, 500), (245, 9000)), ((midnight, 5),))


@pytest.mark.slow
def test_watch_add_stores_every_recorded_setting(tmp_path):
    names = [name for name, setting in SETTINGS.items() if setting.is_recorded and name != "note"]
    options = [f"{format_option_flag(name)}={SAMPLE_VALUES[name]}" for name in names]
    create_event(tmp_path / "event", *options)
    scenario = tf.open_event(tmp_path / "event")
    scenario = scenario.but(inflow_now_cms=scenario.readings["inflow_cms"].iloc[-1])
    assert {name: SETTINGS[name].format(scenario.get_effective_value(name)) for name in names} == {
        name: SAMPLE_VALUES[name] for name in names
    }


@pytest.mark.slow
def test_briefing_and_workbook_list_settings_and_orders(tmp_path, capsys):
    create_event(tmp_path / "event")
    options = [
        format_option_flag(name) if text == "true" else f"{format_option_flag(name)}={text}"
        for name, text in SAMPLE_VALUES.items()
    ]
    assert main(["briefing", str(tmp_path / "event"), *options]) == 0
    briefing = html.unescape(capsys.readouterr().out)
    scenario = tf.open_event(tmp_path / "event").but(
        **{name: SETTINGS[name].parse(SAMPLE_VALUES[name]) for name in SAMPLE_VALUES}
    )
    sheets = pd.read_excel(io.BytesIO(tf.workbook(scenario)), sheet_name=None, engine="openpyxl")
    values_by_label = sheets["Settings"].set_index("setting")["value"]
    for name in SETTINGS.keys() - {"at", "mode", "reveal", "note"}:
        label = str(SETTINGS[name].label)
        assert f"<b>{label}:</b> {values_by_label[label]} " in briefing
        if SETTINGS[name].bounds:
            assert values_by_label[label].replace(",", "") == SAMPLE_VALUES[name]
    assert SAMPLE_VALUES["note"] in briefing and SAMPLE_VALUES["note"] in values_by_label.tolist()
    assert sheets["Orders"]["release_cms"].tolist() == scenario.release().orders()["release_cms"].tolist()
