import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from core.errors import InputError
from core.paths import ROOT
from core.records.storm_metadata import get_cwa_warnings
from core.reporting.text.events import format_flood_magnitude
from core.reporting.text.past_floods import build_flood_table, format_storm_outcome
from core.reservoir.peaks import REBUILT_PEAK_ERROR_FACTOR, estimate_bounded_peak, list_annual_maxima
from core.workspace.catalogue import build_design_flood_table, build_event_catalogue, find_hidden_storm_ids
from core.workspace.scenario import Scenario

DOCUMENTED_COLUMNS = (
    "storm_id,name,season,closest_time,closest_km,rain_mm,peak_cms,peak_kind,volume_m3,cwa_class,"
    "return_period_y"
)
TAIWAN_UTC_OFFSET = pd.Timedelta(hours=8)


@pytest.fixture(scope="module")
def catalogue(shihmen):
    table = build_event_catalogue(shihmen.model)
    return table.set_index(table["name"] + " " + table["season"].astype(str))


def drop_seasons_before(model, season):
    return replace(
        model,
        recorded={key: record for key, record in model.recorded.items() if record.track.season >= season},
    )


def test_events_command_lists_every_storm_without_records(cli, no_records):
    table = cli("events")
    assert ",".join(table.columns).startswith(DOCUMENTED_COLUMNS)
    assert len(table) > 700
    assert set(table["peak_kind"].dropna()) == {"measured", "published", "rebuilt", "daily"}
    assert cli("events", "--frequency").set_index("return_period_y")["beyond_record"].idxmax() == 100


def test_rebuilt_peaks_do_not_exceed_max_published_peak(catalogue, shihmen):
    assert catalogue["peak_cms"].idxmax() == "Aere 2004"
    assert catalogue.loc["Aere 2004", ["peak_cms", "peak_kind"]].tolist() == [8594, "published"]
    rebuilt = catalogue[catalogue["peak_kind"] == "rebuilt"]
    daily_means = rebuilt["storm_id"].map(lambda storm: shihmen.model.recorded[storm].peak_cms)
    ascending_cms = [daily_means, rebuilt["peak_low_cms"], rebuilt["peak_cms"], rebuilt["peak_high_cms"]]
    assert len(rebuilt) > 50
    assert (np.diff([*ascending_cms, np.full(len(rebuilt), 8594)], axis=0) >= 0).all()
    assert build_flood_table(shihmen.model)[1].iloc[0, 0].startswith("Aere 2004")
    herb = shihmen.model.recorded[catalogue.at["Herb 1996", "storm_id"]]
    assert " to " in format_storm_outcome(herb, shihmen.model)


def test_peak_bounds_affect_only_values_near_them():
    peak = estimate_bounded_peak(3000, 500, None)
    assert (peak.low_cms, peak.cms, peak.high_cms) == pytest.approx((1875, 3000, 4800), abs=1)
    assert 6000 < estimate_bounded_peak(1e6, 500, 8594).cms < 8594


def test_rebuilt_peak_range_covers_80_percent_of_hourly_floods(shihmen):
    ratios = 1 + shihmen.skill.tabulate_by_flood("rebuilt")["peak_error"]
    assert len(ratios) >= 15
    assert ratios.between(1 / REBUILT_PEAK_ERROR_FACTOR, REBUILT_PEAK_ERROR_FACTOR).mean() >= 0.8


def test_catalogue_matches_cwa_classes_and_warnings(catalogue):
    classes = catalogue.loc[["Herb 1996", "Soudelor 2015", "Nari 2001"], "cwa_class"]
    assert classes.tolist() == ["2", "3", "special"]
    warning_starts = (
        get_cwa_warnings(catalogue.at["Soudelor 2015", "storm_id"]).set_index("kind")["start"]
        + TAIWAN_UTC_OFFSET
    )
    assert warning_starts.astype(str).to_dict() == {
        "sea": "2015-08-06 11:30:00",
        "land": "2015-08-06 20:30:00",
    }
    assert len(get_cwa_warnings(catalogue.at["Wayne 1986", "storm_id"])) == 3


@pytest.mark.slow
def test_cwa_warnings_overlap_storm_lifetime(archive):
    warning_periods = [(track, get_cwa_warnings(track.storm_id)) for track in archive.tracks if track.name]
    warning_periods = [(track, periods) for track, periods in warning_periods if len(periods)]
    assert len(warning_periods) > 240
    for track, periods in warning_periods:
        assert (periods["start"] < track.time[-1]).all(), track
        assert (periods["end"] > track.time[0]).all(), track


@pytest.mark.slow
def test_catalogue_daily_values_match_raw_csv(catalogue, records):
    days = pd.read_csv(records / "shihmen/daily-1982-2011.csv", index_col=0, parse_dates=True)
    inflow = days["石門水庫流量(cms)"]
    rain = days.iloc[:, :7] @ [0.0327, 0.1708, 0.0817, 0.1853, 0.0718, 0.367, 0.0905]
    storms = catalogue[catalogue["season"].between(1998, 2010)]
    assert len(storms) > 200
    for storm in storms.itertuples():
        hour_starts = pd.date_range(
            storm.closest_time + TAIWAN_UTC_OFFSET - pd.Timedelta(hours=48), periods=96, freq="h"
        )
        dates = hour_starts.normalize()
        assert storm.volume_m3 == pytest.approx(inflow[dates].sum() * 3600, abs=1e4)
        assert storm.rain_mm == pytest.approx(rain[dates].sum() / 24, abs=1)
        if storm.peak_kind == "daily":
            # The peak search includes the hour that ends 48 h before the closest approach.
            peak_search_dates = hour_starts.insert(0, hour_starts[0] - pd.Timedelta(hours=1)).normalize()
            covered_dates = peak_search_dates.value_counts()[lambda hours: hours > 12].index
            assert storm.peak_cms == round(inflow[covered_dates].max())


@pytest.mark.slow
@pytest.mark.parametrize("storm", ["Soudelor 2015", "Dujuan 2015", "Megi 2016", "In-fa 2021"])
def test_catalogue_hourly_values_match_raw_csv(catalogue, records, storm):
    file = records / "shihmen/hourly/operations-2014-2021.csv"
    inflow = pd.read_csv(file, index_col=0, parse_dates=True)["進流量(cms)"]
    row = catalogue.loc[storm]
    hours = inflow[abs(inflow.index - TAIWAN_UTC_OFFSET - row["closest_time"]) <= pd.Timedelta(hours=48)]
    assert row["peak_cms"] == round(hours.max())
    assert row["volume_m3"] == pytest.approx(hours[hours >= 0].iloc[1:].sum() * 3600, rel=0.02)
    assert row["runoff_ratio"] == pytest.approx(row["volume_m3"] / 763.4e3 / row["rain_mm"], abs=0.006)


def test_annual_maxima_match_catalogue_peaks(catalogue, shihmen):
    maxima = {record.track.season: peak.cms for record, peak in list_annual_maxima(shihmen.model)}
    assert list(maxima) == list(range(1982, 2023))
    assert maxima == catalogue.groupby("season")["peak_cms"].max().to_dict()


def test_annual_maxima_skip_partly_recorded_year(shihmen):
    recent_records = {
        key: record
        for key, record in shihmen.model.recorded.items()
        if record.closest_time > np.datetime64("2005-09-15")
    }
    assert list_annual_maxima(replace(shihmen.model, recorded=recent_records))[0][0].track.season == 2006


def test_short_record_has_no_return_periods(shihmen, soudelor):
    model = drop_seasons_before(shihmen.model, 2015)
    assert build_event_catalogue(model)["return_period_y"].isna().all()
    assert format_flood_magnitude(Scenario(soudelor, reservoir=replace(shihmen, model=model))) == ""
    with pytest.raises(InputError, match=r"needs 10 years .* cover 8"):
        build_design_flood_table(model, "gumbel")


def test_flood_magnitude_text_compares_forecast_with_past_floods(soudelor):
    text_by_rain = {
        rain_mm: format_flood_magnitude(Scenario(soudelor, rain_mm=rain_mm))
        for rain_mm in (20, 150, 560, 600, 640, 1800)
    }
    assert text_by_rain[20] == ""
    assert "most years" in text_by_rain[150]
    assert "about a 10-year flood" in text_by_rain[560] + text_by_rain[600] + text_by_rain[640]
    assert "rarer than a 50-year flood" in text_by_rain[1800]
    assert "Aere 2004 (8,594 m³/s)" in text_by_rain[1800]
    assert "Soudelor" not in "".join(text_by_rain.values())


def test_flood_list_hides_forecast_storm_until_revealed(soudelor, shihmen):
    forecast = Scenario(soudelor, at="2015-08-06T00:00")

    def is_listed(scenario):
        return any(
            record.track is soudelor
            for record in build_flood_table(shihmen.model, find_hidden_storm_ids(scenario))[0]
        )

    assert not is_listed(forecast)
    assert is_listed(forecast.but(reveal=True))


@pytest.mark.slow
def test_catalogue_and_flood_magnitude_text_do_not_import_scipy():
    script = (
        "import sys; from core.cli.main import main; main(['events']);"
        "from core.reporting.text.events import format_flood_magnitude;"
        "from core.workspace.scenario import Scenario;"
        "from core.tracks.embedded import load_embedded_archive;"
        "assert format_flood_magnitude(Scenario(load_embedded_archive().find('1513'), rain_mm=464));"
        "assert 'scipy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, check=True)
