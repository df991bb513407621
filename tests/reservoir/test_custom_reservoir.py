"""Tests of `fit reservoir` and the later commands, on a synthetic catchment with a prescribed response."""

import gzip
import json
from pathlib import Path

import pandas as pd
import pytest

from core.arrays import DAY
from core.io.archives import get_seasons_path, save_seasons
from core.paths import ROOT
from core.reservoir.reservoir import load_reservoir
from core.tracks.track import Track
from core.workspace.scenario import Scenario
from tests.reservoir.synthetic_catchment import DESCRIPTION, write_catchment
from tests.storms import get_message_codes


@pytest.mark.slow
def test_fitted_reservoir_supports_events_inflow_and_release(cli, no_records, tmp_path, archive):
    megi = archive.find("Megi 2016")
    newer = Track.from_arrays(
        "newer", megi.time + 9 * 365 * DAY, megi.lat, megi.lon, pressure_hpa=megi.pressure_hpa
    )
    scores = cli("fit", "reservoir", write_catchment(tmp_path, save_seasons([newer]), "2021", "2026"))
    get_seasons_path().unlink()  # The model must not need it.
    assert load_reservoir("Made up").model.find_record(newer).flood
    assert cli("events", "--reservoir", "made up")["season"].max() == 2025
    replay = scores.query("method == 'default' and case == 'replay'").set_index("metric")["value"]
    assert replay["median_nse"] > 0.9
    assert [file.name for file in (no_records / "reservoirs").iterdir()] == ["made-up.json"]
    assert load_reservoir("Made up").model.grid.centre == (23, 121)

    inflow = cli("inflow", "Morakot 2009", "--reservoir", "made up", "--rain-mm", 500)["inflow_cms"]
    assert (inflow - 10).sum() / 100 == pytest.approx(0.7 * 500, rel=0.15)
    plan = cli("release", "Morakot 2009", "--reservoir", "made up", "--rain-mm", 500, "--level-m", 129)
    assert plan["level_m"].between(120, 130).all()


@pytest.mark.slow
def test_fit_accepts_daily_records_with_warning(cli, no_records, tmp_path, archive):
    description = write_catchment(tmp_path, archive, "2015", "2018")
    hourly_table = pd.read_csv(tmp_path / "gauge.csv", index_col=0, parse_dates=True)
    daily_table = hourly_table.shift(7, freq="h").resample("D").agg({"rain_mm": "sum", "inflow_cms": "mean"})
    daily_table.round(2).to_csv(tmp_path / "gauge.csv", index_label="date")
    scores = cli("fit", "reservoir", description).set_index(["case", "metric"])["value"]
    assert scores["daily-floods", "median_nse"] > 0.8
    forecast = Scenario(archive.find("Morakot 2009"), reservoir=load_reservoir("made up")).inflow()
    assert "daily_records_only" in get_message_codes(forecast)


@pytest.mark.slow
def test_fit_error_states_minimum_flood_count(cli_error, no_records, tmp_path, archive):
    assert "A fit needs 8" in cli_error(
        "fit", "reservoir", write_catchment(tmp_path, archive, "2020", "2020")
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("area_km2", "area", "unknown field `area`"),
        ("lat = 23.2", "lat = 120.6", "lat"),
        ("floor_m = 120", "floor_m = 140", "The lowest level allowed"),
        ("gauge.csv", "other.csv", "No file matches"),
        ('"gauge.csv"', '"gauge.csv"\nread = { flow = "Q" }', "no option 'flow'"),
        ("[120, 40], [130, 90]", "[120, 40], [130, 30]", "rising"),
        ("name =", "name", "line 2"),
    ],
)
def test_fit_error_identifies_invalid_description_field(cli_error, no_records, tmp_path, old, new, message):
    (tmp_path / "gauge.csv").write_text("time,rain,inflow\n2020-01-01 01:00,0,5\n2020-01-01 02:00,0,5\n")
    (tmp_path / "custom.toml").write_text(DESCRIPTION.replace(old, new))
    assert message in cli_error("fit", "reservoir", tmp_path / "custom.toml")


def test_load_reservoir_reads_format_1(cli, no_records):
    (no_records / "reservoirs").mkdir(parents=True)
    stored = gzip.decompress((Path(__file__).parent / "format-1.json.gz").read_bytes())
    (no_records / "reservoirs/made-up.json").write_bytes(stored)
    assert load_reservoir("made up").skill.scores == tuple(map(tuple, json.loads(stored)["skill"]["scores"]))
    assert cli("release", "Morakot 2009", "--reservoir", "made up", "--level-m", 129)["release_cms"].max() > 0


@pytest.mark.parametrize(
    ("content", "message"), [("{", "damaged"), ('{"format_version": 99}', "later release")]
)
def test_inflow_command_rejects_damaged_or_newer_model_file(cli_error, no_records, content, message):
    (no_records / "reservoirs").mkdir(parents=True)
    (no_records / "reservoirs/mine.json").write_text(content)
    assert message in cli_error("inflow", "Soudelor 2015", "--reservoir", "mine")


@pytest.mark.slow
def test_fit_succeeds_on_documented_feitsui_description(records, cli, tmp_path):
    scores = cli("fit", "reservoir", ROOT / "docs/feitsui.toml", "--output", tmp_path)
    assert scores.query("case == 'measured-rain' and metric == 'median_nse'")["value"].item() > 0.5
