import numpy as np
import pytest
import shapely
from scipy import stats

from core.arrays import HOUR
from core.geo import compute_distance_km, compute_offset_km, unwrap_lon
from core.track_forecast.cases import build_cases
from core.track_forecast.cone import (
    compute_cone_outline,
    compute_error_correlation,
    estimate_official_radius70_km,
    sample_offsets_km,
)
from core.track_forecast.forecast import forecast_track
from core.track_forecast.model import load_bundled_model
from core.track_forecast.official import build_official_forecast
from core.track_forecast.strike_probability import compute_strike_probability
from tests.track_forecast.synthetic_tracks import START_TIME, make_straight_track


def test_sampled_offsets_have_70_percent_coverage_and_are_deterministic():
    lead_h = np.arange(241.0)
    radius = estimate_official_radius70_km(lead_h)
    east, north = sample_offsets_km(lead_h, radius, 4000, 1)
    assert (np.hypot(east, north) <= radius).mean(axis=0)[1:] == pytest.approx(0.7, abs=0.025)
    np.testing.assert_array_equal(east, sample_offsets_km(lead_h, radius, 4000, 1)[0])


def test_error_correlation_matches_hindcast_errors(archive):
    cases = build_cases([track for track in archive.tracks if track.season % 5 == 1 and track.season < 2020])
    cases = cases.take(cases.is_tropical[:, -1])
    forecast, leads = load_bundled_model(2016).predict(cases), np.array([0, 3, 7, 11, 19])
    east_km, north_km = compute_offset_km(forecast.lat, forecast.lon, cases.future_lat, cases.future_lon)
    scaled = np.concatenate([east_km, north_km])[:, leads] / np.tile(forecast.radius70_km[:, leads], (2, 1))
    lead_h = 6.0 * (leads + 1)
    np.testing.assert_allclose(compute_error_correlation(lead_h), np.corrcoef(scaled.T), atol=0.15)


@pytest.mark.parametrize(("lon", "east"), [(135, -0.18), (135, 0), (175, 0.1), (10, -0.18)])
def test_cone_outline_is_valid_ring_enclosing_all_circles(lon, east):
    path = forecast_track(make_straight_track(lon=lon, east=east)).path
    ring = compute_cone_outline(path)
    cone = shapely.Polygon(ring)
    assert cone.is_valid and cone.exterior.is_ccw and (ring[0] == ring[-1]).all()
    assert shapely.contains_xy(cone, unwrap_lon(path.lon), path.lat)[1:].all()
    clearance = (
        compute_distance_km(ring[:, 1:], ring[:, :1], path.lat, path.lon)[:, 1:] / path.radius70_km[1:]
    )
    assert clearance.min() > 0.95 and clearance[:, -1].min() < 1.05


def make_official_forecast(radius_km):
    """Build a forecast due north along 135 E at 0.2 degrees per hour, which reaches 24 N at 30 h."""
    radii = [np.nan, np.nan, radius_km, radius_km, radius_km]
    return build_official_forecast(
        make_straight_track(
            [0, 6, 12, 30, 54], north=0.2, east=0, is_forecast=[0, 0, 1, 1, 1], radius70_km=radii
        )
    )


def test_strike_probability_matches_cross_track_normal():
    sigma_km = 60 / np.sqrt(stats.chi2.ppf(0.7, 2))
    cross_track_km = float(compute_distance_km(24, 135, 24, 137))
    strike = compute_strike_probability(make_official_forecast(60), 24, 137, cross_track_km - sigma_km)
    assert strike.probability == pytest.approx(stats.norm.cdf(-1), abs=0.04)
    assert abs(strike.closest_times[1] - (START_TIME + 30 * HOUR)) <= HOUR
    assert strike.cumulative_probability[0] == 0 and (np.diff(strike.cumulative_probability) >= 0).all()


def test_strike_probability_caps_lead_time():
    forecast = build_official_forecast(
        make_straight_track([0, 6, 90_000], north=0, east=0, is_forecast=[0, 0, 1])
    )
    assert len(compute_strike_probability(forecast, 24, 121, 200).time) == 241


def test_strike_probability_is_one_on_track_and_zero_far_away():
    assert compute_strike_probability(make_official_forecast(10), 24, 135, 100).probability == 1
    miss = compute_strike_probability(make_official_forecast(10), 24, 121, 100)
    assert miss.probability == 0 and miss.closest_times is None


@pytest.mark.parametrize(("elapsed_h", "expected"), [(-6, (1, False)), (24, (0, False)), (500, (0, True))])
def test_strike_probability_counts_from_now(elapsed_h, expected):
    forecast = make_official_forecast(10)
    now = forecast.issue_time + np.timedelta64(elapsed_h, "h")
    strike = compute_strike_probability(forecast, forecast.path.lat[0], forecast.path.lon[0], 100, now=now)
    assert (strike.probability, strike.has_expired) == expected
    assert strike.time[0] == np.clip(now, forecast.issue_time, forecast.track.time[-1])
