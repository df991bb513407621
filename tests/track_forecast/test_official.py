from dataclasses import replace

import numpy as np
import pytest

from core.arrays import HOUR
from core.errors import InputError
from core.reporting.text.messages import format_messages
from core.reporting.text.track_forecast import format_forecast_kind, format_forecast_name
from core.track_forecast.cone import AGENCY_RADIUS_KM, CONSENSUS_RADIUS_KM
from core.track_forecast.official import build_official_forecast
from core.tracks.merging import attach_bulletins
from tests.track_forecast.synthetic_tracks import (
    START_TIME,
    make_bulletin,
    make_storm_with_bulletins,
    make_straight_track,
)


def compute_lat_errors(forecast, track=None):
    """Return the latitude error in degrees, by lead."""
    track = forecast.track if track is None else track
    truth = make_straight_track((track.time - START_TIME) / HOUR)
    return dict(zip(forecast.lead_h, (track.lat - truth.lat).round(6), strict=True))


def get_message_codes(forecast):
    assert len(format_messages(forecast.messages)) == len(forecast.messages)
    return {message.code for message in forecast.messages}


def test_forecast_fixes_preserve_radii_and_fill_missing_ones():
    radii_km = [np.nan, np.nan, 90, np.nan, 250]
    storm = make_straight_track([0, 6, 30, 54, 78], is_forecast=[0, 0, 1, 1, 1], radius70_km=radii_km)
    radii = build_official_forecast(storm).path.radius70_km
    assert radii[[0, 1, 3]].tolist() == [0, 90, 250] and 90 < radii[2] < 250
    without_radii = build_official_forecast(replace(storm, radius70_km=np.full(5, np.nan)))
    assert without_radii.track.radius70_km.tolist() == list(AGENCY_RADIUS_KM[1:])
    assert "typical_radii" in get_message_codes(without_radii)
    assert build_official_forecast(make_straight_track()) is None


def test_agency_selects_newest_bulletin_and_rejects_unknown_name():
    storm = make_storm_with_bulletins(
        make_bulletin("CWA", 6, north=3), make_bulletin("CWA", north=1), make_bulletin("JMA")
    )
    forecast = build_official_forecast(storm, "cwa")
    assert compute_lat_errors(forecast) == {24: 1, 48: 1, 72: 1}
    assert forecast.method == "official" and forecast.bulletins == (storm.bulletins[1],)
    with pytest.raises(InputError, match=r"'KMA'.*CWA, JMA"):
        build_official_forecast(storm, "KMA")


def test_bulletins_issued_later_are_ignored():
    storm = make_storm_with_bulletins(make_bulletin("CWA", 6, north=3), make_bulletin("CWA", north=1))
    assert build_official_forecast(storm.get_snapshot(START_TIME)) is None
    assert compute_lat_errors(build_official_forecast(storm.get_snapshot(START_TIME + 11 * HOUR)))[24] == 3


def test_consensus_is_mean_and_continuous_where_a_forecast_ends():
    forecast = build_official_forecast(
        make_storm_with_bulletins(make_bulletin("CWA", north=2, leads=[24]), make_bulletin("JMA"))
    )
    offsets = compute_lat_errors(forecast)
    assert [offsets[lead] for lead in (12, 24, 48, 72)] == [0.5, 1, 0.5, 0.25] and offsets[30] > 0.8
    assert forecast.track.radius70_km[-1] == CONSENSUS_RADIUS_KM[-1] and forecast.track.source == "CWA, JMA"


@pytest.mark.parametrize("agencies", [["JMA"], ["JMA", "JTWC"]])
@pytest.mark.parametrize("north", [(14, 0, 0), (0, 14, 0), (0, 0, 14)])
def test_consensus_excludes_outlier_fix(agencies, north):
    forecast = build_official_forecast(
        make_storm_with_bulletins(make_bulletin("CWA", north=north), *map(make_bulletin, agencies))
    )
    assert set(compute_lat_errors(forecast).values()) == {0} and "wild_points" in get_message_codes(forecast)


def test_consensus_excludes_bulletin_of_another_storm():
    storm = make_storm_with_bulletins(
        make_bulletin("CMA", north=15), make_bulletin("CWA"), make_bulletin("JMA")
    )
    assert set(compute_lat_errors(build_official_forecast(storm)).values()) == {0}


def test_consensus_handles_prime_meridian():
    storm = make_storm_with_bulletins(make_bulletin("A", lon=6), make_bulletin("B", lon=7), lon=6.5)
    assert build_official_forecast(storm).track.lon[3] == pytest.approx((6.5 - 0.18 * 36) % 360)


def test_stale_bulletin_gives_remaining_fixes_until_it_expires():
    issued_bulletin = make_bulletin("CWA", radius70_km=[80, 150, 220])
    forecast = build_official_forecast(make_storm_with_bulletins(issued_bulletin, hours=range(0, 43, 6)))
    assert forecast.lead_h.tolist() == [18, 42] and forecast.track.radius70_km.tolist() == [150, 220]
    assert get_message_codes(forecast) == {"official_age", "official_horizon"}
    assert build_official_forecast(make_storm_with_bulletins(issued_bulletin, hours=range(0, 67, 6))) is None


def test_consensus_shifts_earlier_bulletin_by_observed_error():
    storm = make_storm_with_bulletins(
        make_bulletin("HKO", 0, leads=[12, 36, 60], north=1), make_bulletin("CWA")
    )
    forecast = build_official_forecast(storm)
    assert set(compute_lat_errors(forecast).values()) == {0} and len(forecast.bulletins) == 2


def test_consensus_excludes_agency_with_stale_bulletin():
    storm = make_storm_with_bulletins(
        make_bulletin("HKO", 0, north=2), make_bulletin("CWA", 18), hours=[0, 18]
    )
    assert [bulletin.agency for bulletin in build_official_forecast(storm).bulletins] == ["CWA"]
    assert compute_lat_errors(build_official_forecast(storm, "HKO"))[6] == 2


def test_consensus_from_single_fix_includes_pressure_and_gale_radius():
    sizes = {"gale_radius_km": [200, 220, 240], "radius_agency": "CWA"}
    storm = make_storm_with_bulletins(
        make_bulletin("CWA", pressure_hpa=[950, 960, 970], **sizes),
        make_bulletin("JTWC"),
        hours=[12],
        pressure_hpa=[940],
        gale_radius_km=[180],
        radius_agency="CWA",
    )
    track = build_official_forecast(storm).track
    assert track.pressure_hpa[3::4].tolist() == [950, 960, 970]
    assert track.gale_radius_km[3::4] == pytest.approx([200, 220, 240])


def test_gale_radii_are_rescaled_to_agency_of_observed_fixes():
    issued_bulletin = make_bulletin("JTWC", gale_radius_km=[200, 200, 200], radius_agency="JTWC")
    track = build_official_forecast(make_storm_with_bulletins(issued_bulletin, radius_agency="JMA")).track
    assert track.radius_agency == "JMA" and track.gale_radius_km == pytest.approx([320] * 3)


def test_ensemble_mean_is_used_only_without_deterministic_forecast():
    members = [
        make_bulletin("ECMWF", 6, north=9, member="3"),
        make_bulletin("ECMWF", north=1, member="1"),
        make_bulletin("ECMWF", north=3, member="2", leads=[24]),
    ]
    forecast = build_official_forecast(make_storm_with_bulletins(*members))
    assert compute_lat_errors(forecast)[24] == 2
    assert [compute_lat_errors(forecast, member)[24] for member in forecast.members] == [1, 3]
    assert all(np.array_equal(member.time, forecast.track.time) for member in forecast.members)
    deterministic = build_official_forecast(make_storm_with_bulletins(*members, make_bulletin("ECMWF")))
    assert compute_lat_errors(deterministic) == {24: 0, 48: 0, 72: 0} and len(deterministic.members) == 2


def make_models(*names, **arguments):
    return [make_bulletin(name, **arguments) for name in names]


def test_consensus_excludes_models_ensembles_and_interpolated_official_forecasts():
    storm = make_storm_with_bulletins(
        make_bulletin("JTWC", north=1),
        *make_models("AVNO", "AVNI", "AVN2", "JTWI", "CONW", "MyNet", north=3),
        *make_models("GEFS", "CWA", north=3, member="1"),
    )
    forecast = build_official_forecast(storm)
    assert compute_lat_errors(forecast) == {24: 1, 48: 1, 72: 1}
    assert (len(forecast.members), len(forecast.source_members)) == (2, 0)
    assert (forecast.method, format_forecast_name(forecast)) == ("official", "JTWC forecast")
    assert "AVNO, CONW, CWA, GEFS, JTWI, MyNet." in format_messages(forecast.messages)[0]


@pytest.mark.parametrize(
    "aliases", [("AVNO", "AVNI", "AVN2"), ("HWRF", "HWFI", "HWF2"), ("EGRR", "UKXI"), ("XYZA", "XYZI")]
)
def test_mean_of_models_counts_each_model_once(aliases):
    storm = make_storm_with_bulletins(
        *make_models(aliases[0], north=2),
        *make_models(*aliases[1:], "TVCN", "OFCI", north=3),
        make_bulletin("CMC"),
    )
    forecast = build_official_forecast(storm)
    assert compute_lat_errors(forecast)[48] == 1
    assert format_forecast_name(forecast) == f"Mean of the models {', '.join(sorted([aliases[0], 'CMC']))}"
    assert (forecast.method, format_forecast_kind(forecast)) == ("guidance", "Model forecast")
    assert forecast.track.radius70_km[-1] == AGENCY_RADIUS_KM[-1]


def test_model_is_represented_by_newest_alias():
    storm = make_storm_with_bulletins(make_bulletin("AVNO", 6, north=2), make_bulletin("AVNI", north=1))
    assert format_forecast_name(build_official_forecast(storm)) == "AVNI model"
    assert format_forecast_name(build_official_forecast(storm, "avno")) == "AVNO model"


def test_model_ensemble_has_warning_and_cone_as_wide_as_its_spread():
    members = [make_bulletin("Weather Lab", north=(0, 0, north), member=str(north)) for north in (-5, 5)]
    forecast = build_official_forecast(make_storm_with_bulletins(*members))
    assert forecast.track.radius70_km[[3, -1]] == pytest.approx([AGENCY_RADIUS_KM[1], 5 * 111.2], abs=1)
    assert get_message_codes(forecast) == {"model_guidance", "guidance_radii", "official_horizon"}
    assert "The official" not in " ".join(format_messages(forecast.messages))


@pytest.mark.parametrize(("issued_h", "expected_method"), [(6, "official"), (0, "guidance")])
def test_models_replace_only_stale_official_forecast(issued_h, expected_method):
    bulletins = make_bulletin("JTWC", issued_h), make_bulletin("AVNO", 18)
    assert (
        build_official_forecast(make_storm_with_bulletins(*bulletins, hours=[0, 18])).method
        == expected_method
    )


def test_expired_bulletin_is_not_reissued_from_forecast_fixes():
    storm = attach_bulletins(make_straight_track(range(0, 67, 6)), [make_bulletin("AVNO")])
    assert storm.is_forecast.any() and build_official_forecast(storm) is None
