"""Tests of the rain map and its Poisson regression."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from sklearn.linear_model import PoissonRegressor

from core.arrays import HOUR
from core.inflow.calibration import rain_fit
from core.inflow.rain.rain_map import (
    AMOUNT_MAP,
    TIMING_MAP,
    MapForm,
    build_design_matrix,
    predict_rain_rate_mm_h,
)
from core.inflow.rain.storm_state import compute_storm_state
from tests.storms import make_direct_hit_track, make_straight_track


def predict_total_mm(shihmen, track):
    hours = np.arange(track.time[0], track.time[-1], HOUR)
    return shihmen.model.fits[-1].predict_rain_mm(compute_storm_state(track, hours, shihmen.model.site)).sum()


def make_synthetic_sample(monkeypatch, storm_prior_mm):
    monkeypatch.setattr(rain_fit, "BACKGROUND_RAIN_MM_H", 0)
    rng = np.random.default_rng(0)
    design, storm_index = rng.normal(0, 0.3, (600, 8)), np.arange(600) // 30
    rain = rng.poisson(3 * np.exp(design @ rng.normal(size=8) + rng.normal(size=20)[storm_index])).astype(
        float
    )
    config = rain_fit.MapFitConfig(MapForm(0, 8), 20, 1, storm_prior_mm)
    return rain_fit.RainSample(
        config, design, sparse.eye_array(600, format="csr"), rain, np.zeros(600), storm_index
    )


def test_log_rain_rate_equals_design_matrix_times_weights(shihmen):
    track, fit = make_direct_hit_track(gale_radius_km=np.full(21, 450)), shihmen.model.fits[-1]
    state = compute_storm_state(track, track.time[8:], shihmen.model.site)
    for form, weights in ((AMOUNT_MAP, fit.rain_weights), (TIMING_MAP, fit.timing_weights)):
        expected = np.exp(build_design_matrix(form, state) @ weights)
        np.testing.assert_allclose(predict_rain_rate_mm_h(form, weights, state), expected, rtol=1e-4)


def test_fit_weights_matches_sklearn_poisson_regression(monkeypatch):
    sample, is_included = make_synthetic_sample(monkeypatch, 1e12), np.arange(600) < 400
    reference = PoissonRegressor(alpha=20 / 400, fit_intercept=False, tol=1e-8)
    reference.fit(sample.design[is_included], sample.rain_mm[is_included])
    np.testing.assert_allclose(rain_fit.fit_weights(sample, is_included), reference.coef_, atol=1e-3)


def test_fit_weights_with_storm_factors_matches_scipy_minimize(monkeypatch):
    sample = make_synthetic_sample(monkeypatch, 5)

    def compute_loss(parameters):
        weights, log_factors = parameters[:8], parameters[8:]
        log_rate = sample.design @ weights + log_factors[sample.storm_index]
        prior = 10 * weights @ weights + 5 * (np.exp(log_factors) - log_factors).sum()
        return (np.exp(log_rate) - sample.rain_mm * log_rate).sum() + prior

    reference = minimize(compute_loss, np.zeros(28)).x[:8]
    np.testing.assert_allclose(rain_fit.fit_weights(sample, np.ones(600, dtype=bool)), reference, atol=2e-3)


def test_rain_total_is_higher_for_northern_than_southern_pass(shihmen):
    north_mm, south_mm, far_south_mm = (
        predict_total_mm(shihmen, make_straight_track((lat, 128), (lat, 116))) for lat in (26.2, 23.1, 20)
    )
    assert north_mm > south_mm > far_south_mm


def test_rain_total_increases_with_agency_normalised_size(shihmen):
    small, large = (
        make_direct_hit_track(gale_radius_km=np.full(21, km), radius_agency="JMA") for km in (200, 585)
    )
    assert predict_total_mm(shihmen, large) > 1.5 * predict_total_mm(shihmen, small)
    by_cwa = replace(large, gale_radius_km=np.full(21, 300.0), radius_agency="CWA")
    assert predict_total_mm(shihmen, by_cwa) == pytest.approx(predict_total_mm(shihmen, large))


@pytest.mark.slow
def test_rain_map_explains_variance_of_held_out_totals(shihmen):
    model, mapped, measured = shihmen.model, [], []
    for record in model.recorded.values():
        if record.closest_km < 500 and record.rain_total_mm is not None:
            state = compute_storm_state(
                record.track, record.closest_time + HOUR * np.arange(-47, 49), model.site
            )
            mapped.append(model.select_fit(record.track).predict_rain_mm(state).sum())
            measured.append(record.rain_total_mm)
    assert len(measured) > 250
    assert 1 - np.mean(np.subtract(mapped, measured) ** 2) / np.var(measured) > 0.68
