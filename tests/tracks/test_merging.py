from dataclasses import replace
from functools import reduce
from itertools import permutations

import numpy as np
import pytest

from core.arrays import HOUR
from core.tracks.merging import is_same_storm, merge_tracks
from core.tracks.track import Bulletin, Track

START = np.datetime64("2030-08-01T00:00:00")


def make_track(hours, lat=20.0, first_forecast_hour=99, **fields):
    """Return a track that moves west at 17 km/h."""
    hours = np.array(hours)
    field_values = {
        name: np.full(len(hours), value) if isinstance(value, float) else value
        for name, value in fields.items()
    }
    time, lon = START + hours * HOUR, 130 - hours / 6
    storm_id = field_values.pop("storm_id", "T2030080100")
    return Track.from_arrays(
        storm_id,
        time,
        np.full(len(hours), lat),
        lon,
        is_forecast=hours >= first_forecast_hour,
        **field_values,
    )


def make_bulletin(agency, hour, lat):
    return Bulletin(agency, START + hour * HOUR, make_track([hour + 24], lat, first_forecast_hour=0))


PARTIAL_TRACKS = [
    make_track([0, 6, 30], first_forecast_hour=30, wind_ms=20.0, wind_period_min=10, storm_id="CWA2030-TD9"),
    make_track([6, 12], 20.1, name="Alba", storm_id="WP072030", gale_radius_km=90.0, radius_agency="JTWC"),
    make_track(
        [12],
        name_zh="艾芭",
        gale_radius_km=150.0,
        radius_agency="CWA",
        bulletins=(make_bulletin("CWA", 12, 22),),
    ),
    make_track(
        [12],
        20.2,
        wind_ms=25.0,
        wind_period_min=2,
        bulletins=(make_bulletin("CMA", 12, 23), make_bulletin("CWA", 12, 21)),
    ),
]


def test_merge_tracks_uses_preferred_agency_for_forecast_and_radii():
    storm = merge_tracks(PARTIAL_TRACKS)
    assert storm.storm_id == "WP072030"
    assert storm.name == "Alba"
    assert storm.name_zh == "艾芭"
    assert storm.wind_period_min is None
    assert ((storm.time - START) / HOUR).tolist() == [0, 6, 12, 36]
    assert [bulletin.agency for bulletin in storm.bulletins] == ["", "CMA", "CWA"]
    assert storm.lat[-1] == storm.bulletins[-1].track.lat[-1]
    np.testing.assert_array_equal(storm.gale_radius_km, [np.nan, np.nan, 150, np.nan])


def test_merge_tracks_is_unchanged_by_duplicates_or_incremental_merging():
    for order in permutations(PARTIAL_TRACKS):
        expected = merge_tracks(order).fingerprint
        assert merge_tracks([*order, *order]).fingerprint == expected
        assert reduce(lambda a, b: merge_tracks([a, b]), order).fingerprint == expected


@pytest.mark.parametrize("winds", [(50.0, 42.0), (42.0, 50.0)])
def test_merge_tracks_prefers_later_fix_and_bulletin(winds):
    first, second = (
        make_track([0], wind / 2, wind_ms=wind, bulletins=(make_bulletin("CWA", 0, wind / 2),))
        for wind in winds
    )
    storm = merge_tracks([replace(first, pressure_hpa=np.array([950.0])), second])
    assert (storm.wind_ms[0], storm.lat.tolist()) == (winds[1], [winds[1] / 2] * 2)
    assert storm.pressure_hpa[0] == 950


def test_merge_tracks_clears_ended_at_after_later_fix():
    best_track = replace(make_track([0, 6]), ended_at=START + 6 * HOUR)
    assert merge_tracks([best_track, make_track([0])]).ended_at == best_track.ended_at
    assert merge_tracks([best_track, make_track([12])]).ended_at is None


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (make_track([6, 12], 20.5), True),
        (make_track([18]), True),
        (make_track([72], name="ALBA"), True),
        (make_track([72]), False),
        (make_track([6, 12], 26), False),
        (make_track([6, 12], name="Bora"), False),
        (make_track([24 * 30], name="Alba"), False),
    ],
)
def test_is_same_storm_matches_by_name_or_position(other, expected):
    alba = make_track([0, 6, 12], name="Alba")
    assert (is_same_storm(alba, other), is_same_storm(other, alba)) == (expected, expected)


@pytest.mark.parametrize(("lat", "expected_wind_ms"), [(22, 40), (23, np.nan)])
def test_merge_tracks_fills_bulletin_values_only_if_positions_are_unchanged(lat, expected_wind_ms):
    complete = Bulletin("CWA", START, make_track([24], 22, first_forecast_hour=0, wind_ms=40.0))
    storm = merge_tracks(
        make_track([0], bulletins=(bulletin,)) for bulletin in (complete, make_bulletin("CWA", 0, lat))
    )
    np.testing.assert_equal((storm.lat[-1], storm.wind_ms[-1]), (lat, expected_wind_ms))


@pytest.mark.parametrize(("agency", "expected_lats"), [("JTWC", []), ("CMC", [25])])
def test_forecast_fixes_come_from_model_only_without_official_bulletins(agency, expected_lats):
    bulletins = make_bulletin(agency, 0, 22), make_bulletin("AVNO", 6, 25)
    storm = merge_tracks([make_track([0, 6], bulletins=bulletins)])
    assert storm.lat[storm.is_forecast].tolist() == expected_lats
