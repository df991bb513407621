import importlib
from dataclasses import replace
from unittest.mock import patch

import numba
import numpy as np
import pytest

from core.analogs.alignment import compute_barycentre, compute_warpings, find_min_cost_path
from core.analogs.kernel import compute_cityblock_dtw, compute_subsequence_dtw, pack_series
from core.analogs.search import extract_passage_segment, find_analogs
from core.arrays import DAY, HOUR
from core.io.archives import load_archive
from core.reservoir.reservoir import load_reservoir
from core.tracks.archive import Archive
from core.tracks.track import Track
from core.workspace.scenario import Scenario
from tests.track_forecast.synthetic_tracks import perturb_future_fixes

ISSUE_TIME = np.datetime64("2015-08-05T18:00")


@pytest.fixture(scope="module")
def tslearn():
    """`tslearn.metrics` as plain Python: compiling it takes far longer than these small cases do."""
    with patch.object(numba.config, "DISABLE_JIT", True):
        return importlib.import_module("tslearn.metrics")


def compute_tslearn_paper_distance(tslearn, first_axes, second_axes):
    return sum(
        tslearn.dtw_path_from_metric(first, second, metric="cityblock")[1]
        for first, second in zip(first_axes, second_axes, strict=True)
    )


def make_random_walks(seed, dimension_count):
    rng = np.random.default_rng(seed)
    lengths = [1, *rng.integers(1, 40, 70)]
    return [rng.normal(size=(length, dimension_count)).cumsum(axis=0) for length in lengths]


def make_zonal_track(storm_id, year, lat, lon):
    time = np.datetime64(f"{year}-08-01") + 6 * HOUR * np.arange(len(lon))
    return Track.from_arrays(storm_id, time, np.full(len(lon), lat), lon)


@pytest.mark.slow
@pytest.mark.parametrize("length", [1, 11])
def test_cityblock_kernel_equals_tslearn(tslearn, length):
    series, query = make_random_walks(1, 2), np.random.default_rng(2).normal(size=(length, 2))
    expected = [compute_tslearn_paper_distance(tslearn, query.T, sequence.T) for sequence in series]
    np.testing.assert_allclose(compute_cityblock_dtw(query, pack_series(series)), expected, rtol=1e-12)


@pytest.mark.parametrize("length", [1, 9])
def test_subsequence_kernel_equals_tslearn(tslearn, length):
    series, query = make_random_walks(3, 3), np.random.default_rng(4).normal(size=(length, 3)).cumsum(axis=0)
    for sequence, cost, start, stop in zip(
        series, *compute_subsequence_dtw(query, pack_series(series)), strict=True
    ):
        path, distance = tslearn.dtw_subsequence_path(query, sequence)
        assert np.sqrt(cost) == pytest.approx(distance)
        assert (start, stop) == (path[0][1], path[-1][1] + 1)


@pytest.mark.slow
def test_analogs_command_matches_tslearn_distances_for_neoguri(tslearn, records, cli):
    table = cli(
        "analogs", "Neoguri 2019", "--at", "2019-10-17T12:00", "--method", "paper", "--archive", "cma"
    )
    cma = load_archive("cma")
    query = cma.find("Neoguri 2019").take(slice(11))
    assert table["distance"][0] == pytest.approx(23.8)
    for storm_id, distance in zip(table["storm_id"], table["distance"], strict=True):
        other = cma.by_id[storm_id].select_synoptic_fixes()
        assert distance == pytest.approx(
            compute_tslearn_paper_distance(tslearn, (query.lat, query.lon), (other.lat, other.lon))
        )


@pytest.mark.parametrize("method", ["default", "paper"])
def test_find_analogs_ignores_fixes_after_issue_time(archive, soudelor, method):
    is_future = soudelor.time > ISSUE_TIME
    perturbed = replace(soudelor, lat=soudelor.lat + 9 * is_future, time=soudelor.time + 30 * DAY * is_future)
    expected = find_analogs(soudelor.get_history(ISSUE_TIME), archive, 50, method).table()
    assert find_analogs(perturbed.get_history(ISSUE_TIME), archive, 50, method).table().equals(expected)


def test_find_analogs_excludes_renamed_self_and_concurrent_storms(archive, soudelor):
    copy = replace(soudelor, storm_id="renamed", name="Renamed").get_history(ISSUE_TIME)
    labels = {analog.track.label for analog in find_analogs(copy, archive, len(archive)).analogs}
    assert not labels & {"Soudelor 2015", "Molave 2015"}
    assert "Dujuan 2015" in labels


def test_find_analogs_filters_by_season(archive, soudelor):
    table = find_analogs(soudelor.get_history(ISSUE_TIME), archive, 30, seasons=(1990, 1994)).table()
    assert len(table) == 30
    assert table["season"].between(1990, 1994).all()


def test_distance_and_barycentre_are_continuous_across_date_line():
    lon = np.arange(170.0, 195)
    custom_archive = Archive(
        "custom", "test", (make_zonal_track("north", 2000, 1, lon), make_zonal_track("south", 2001, -1, lon))
    )
    search = find_analogs(make_zonal_track("query", 2020, 0, lon[5:14]), custom_archive, 2)
    assert [analog.distance for analog in search.analogs] == pytest.approx([111.19, 111.19], abs=0.01)
    assert (search.analogs[0].start, search.analogs[0].stop) == (5, 14)
    centre = compute_barycentre(search)
    np.testing.assert_allclose(centre.lat, 0, atol=1e-9)
    np.testing.assert_allclose(centre.lon, lon[13:])


def test_warping_path_costs_sum_to_analog_distance(archive, soudelor):
    search = find_analogs(soudelor.get_history(ISSUE_TIME), archive, 1, "paper")
    warpings = compute_warpings(search, search.analogs[0])
    total = sum(warping.cost[tuple(warping.path.T)].sum() for warping in warpings)
    assert total == pytest.approx(search.analogs[0].distance)
    search = find_analogs(soudelor.get_history(ISSUE_TIME), archive, 1)
    (warping,) = compute_warpings(search, search.analogs[0])
    path_km = warping.cost[tuple(warping.path.T)]
    assert np.sqrt((path_km**2).sum() / len(search.query)) == pytest.approx(search.analogs[0].distance)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (6, 1), (9, 14)])
def test_find_min_cost_path_equals_tslearn(tslearn, shape):
    cost = np.random.default_rng(5).random(shape)
    expected_path, _ = tslearn.dtw_path_from_metric(cost, metric="precomputed")
    np.testing.assert_array_equal(find_min_cost_path(cost), expected_path)


def test_by_strength_adds_intensity_and_size_and_imputes_missing_values():
    lon = np.arange(140.0, 120, -1)

    def make_storm(name, year, pressure_hpa, radius_km):
        track = make_zonal_track(name, year, 20, lon)
        return replace(track, pressure_hpa=np.full(20, pressure_hpa), gale_radius_km=np.full(20, radius_km))

    past_tracks = (
        make_storm("weak", 2000, 990.0, 200.0),
        make_storm("large", 2001, 950.0, 300.0),
        make_storm("no data", 2002, np.nan, np.nan),
        make_storm("identical", 2003, 950.0, 200.0),
        make_storm("weak and large", 2004, 970.0, 300.0),
    )
    archive = Archive("custom", "test", past_tracks)
    query = make_storm("query", 2020, 950.0, 200.0).take(slice(9))
    search = find_analogs(query, archive, 5, by_strength=True)
    distances = {analog.track.storm_id: analog.distance for analog in search.analogs}
    expected = {
        "identical": 0,
        "large": 50,
        "weak and large": np.hypot(50, 50),
        "weak": 100,
        "no data": np.hypot(25, 25),
    }
    assert distances == pytest.approx(expected, abs=1e-6) and not search.messages
    search_without_size = find_analogs(
        replace(query, gale_radius_km=np.full(9, np.nan)), archive, 5, by_strength=True
    )
    assert [message.code for message in search_without_size.messages] == ["analog_size_unknown"]


def test_ahead_method_queries_forecast_and_ignores_future_fixes(soudelor):
    original = Scenario(soudelor, at=ISSUE_TIME, analog_method="ahead")
    modified = original.but(storm=perturb_future_fixes(soudelor, ISSUE_TIME))
    assert original.analogs().query.is_forecast.all()
    assert original.analogs().table().equals(modified.analogs().table())


def test_analogs_command_matches_observed_passage_of_past_storm(cli):
    names = set(cli("analogs", "Soudelor 2015", "--method", "ahead", "--by-strength")["name"])
    assert "Soudelor" not in names and names & {"Megi", "Dujuan", "Talim", "Herb"}


@pytest.mark.slow
def test_passage_analogs_predict_rain_better_than_approach_analogs(archive):
    recorded = load_reservoir().model.recorded
    rain_mm = {
        storm_id: record.rain_total_mm
        for storm_id, record in recorded.items()
        if record.rain_total_mm is not None
    }
    has_rain = np.array([track.storm_id in rain_mm for track in archive.tracks])

    def predict_rain_mm(track, method, by_strength=False):
        search = find_analogs(track, archive, 10, method, allowed=has_rain, by_strength=by_strength)
        return np.mean([rain_mm[analog.track.storm_id] for analog in search.analogs])

    rows = []
    for record in map(recorded.get, rain_mm):
        if record.closest_km <= 500 and record.track.time[0] <= record.closest_time - 2 * DAY:
            approach = record.track.get_history(record.closest_time - 36 * HOUR)
            passage = extract_passage_segment(record.track, record.closest_time)
            predictions = (
                predict_rain_mm(approach, "default"),
                predict_rain_mm(passage, "ahead"),
                predict_rain_mm(passage, "ahead", by_strength=True),
            )
            rows.append((record.rain_total_mm, *predictions))
    _, default, ahead, by_strength = np.corrcoef(np.array(rows).T)[0]
    assert len(rows) > 200 and default < ahead < by_strength
