import sys

import pandas as pd
import pytest

from core.geo import compute_distance_km
from core.track_forecast.model import load_model
from core.tracks.archive import Archive

FORECAST_ARGUMENTS = ("forecast", "Soudelor 2015", "--at", "2015-08-06T00:00")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "lead_count", "has_radius"),
    [
        ((), 20, True),
        (("--count", 20), 20, True),
        (("--method", "paper", "--count", 20), 4, False),
        (("--method", "cliper"), 20, False),
        (("--method", "persistence"), 20, False),
        (("--method", "analog-mean"), 20, False),
    ],
)
def test_forecast_prints_documented_columns_for_every_method(cli, options, lead_count, has_radius):
    if options[:1] == ("--count",):
        pytest.importorskip("torch")
    table = cli(*FORECAST_ARGUMENTS, *options)
    assert list(table)[:6] == ["storm_id", "issue_time", "lead_h", "lat", "lon", "radius70_km"]
    assert table["lead_h"].tolist() == list(range(6, 6 * lead_count + 1, 6))
    assert set(table["issue_time"]) == {"2015-08-06T00:00:00Z"}
    assert table["radius70_km"].notna().all() == has_radius
    error_24h_km = compute_distance_km(table["lat"][3], table["lon"][3], 22.0, 125.2)
    # With few analogs, the published recipe's mean error at 24 h is itself about 700 km.
    assert error_24h_km < (1400 if "paper" in options else 700)


def test_forecast_at_all_hindcasts_from_every_fix_except_first(cli, tmp_path):
    rows = [
        f"{name},{year}-08-01 {6 * i:02}:00,{15 + i / 2},{140 - i}"
        for name, year, fix_count in (("A", 2031, 4), ("B", 2031, 1), ("C", 2001, 3))
        for i in range(fix_count)
    ]
    file = tmp_path / "season.csv"
    file.write_text("\n".join(["storm_id,time,lat,lon", *rows]))
    table = cli("forecast", file, "--at", "all")
    assert table.groupby("storm_id").size().to_dict() == {"A": 60, "C": 40}
    last = table.query("storm_id == 'C'").tail(20).reset_index(drop=True)
    pd.testing.assert_frame_equal(last, cli("forecast", file, "--storm", "C"), atol=0.002, rtol=1e-3)


@pytest.mark.parametrize(
    ("options", "expected_text"),
    [
        (("--count", 0), "from 5 to 1,000"),
        (("--count", 50, "--seed", -1), "seed"),
        (("--method", "cliper", "--count", 50), "uses no analogs"),
        (("--at", "all", "--method", "paper"), "--at all"),
        (("--at", "1999-01-01"), "before the first fix"),
    ],
)
def test_forecast_rejects_invalid_options(cli_error, options, expected_text):
    assert expected_text in cli_error(*FORECAST_ARGUMENTS, *options)


@pytest.mark.slow
def test_fit_writes_six_models(cli, tmp_path, archive, monkeypatch):
    pytest.importorskip("torch")
    small_archive = Archive("embedded", "", archive.tracks[::12])
    monkeypatch.setattr("core.cli.fit.load_archive", lambda key: small_archive)
    table = cli("fit", "tracks", "--archives", "embedded", "--out", tmp_path, "--epochs", 1, "--processes", 1)
    assert table["tracks"].iloc[-1] == len(small_archive) > table["tracks"].iloc[:-1].max()
    assert [len(load_model(file).members) for file in tmp_path.iterdir()] == [3] * 6


def test_fit_validates_input_before_writing_files(cli_error, no_records, tmp_path):
    pytest.importorskip("torch")
    assert "data download cma" in cli_error("fit", "tracks", "--out", tmp_path / "fits")
    (tmp_path / "file").touch()
    assert "Cannot write" in cli_error("fit", "tracks", "--archives", "embedded", "--out", tmp_path / "file")
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_only_training_requires_pytorch(cli, cli_error, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    for module in ("training", "tuning"):
        monkeypatch.delitem(sys.modules, f"core.track_forecast.{module}", raising=False)
    arguments = ("forecast", "1513", "--at", "2015-08-06")
    assert len(cli(*arguments)) == 20
    assert len(cli(*arguments, "--method", "paper", "--count", 5)) == 4
    assert "needs PyTorch" in cli_error(*arguments, "--count", 50)
    assert "needs PyTorch" in cli_error("fit", "tracks", "--out", tmp_path)
