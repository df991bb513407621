"""Tests of the storage function's solver, lag, state reset and water balance."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from msgspec.structs import replace
from scipy.integrate import solve_ivp

from core.inflow.runoff.storage_function import StorageFunction, simulate_runoff_mm_h

CONSTANT_RATIO_MODEL = StorageFunction(
    k=35, p=0.52, lag_h=0, dry_ratio=0.7, wet_ratio=0.7, wetting_mm=100, slow_fraction=0
)
STORM_RAIN_MM = np.concatenate([30 * np.hanning(24), np.zeros(72)])


def test_runoff_matches_scipy_ode_solution():
    def compute_derivatives(hour, state):
        outflow = (max(state[0], 0) / CONSTANT_RATIO_MODEL.k) ** (1 / CONSTANT_RATIO_MODEL.p)
        return [0.7 * STORM_RAIN_MM[min(int(hour), 95)] - outflow, outflow]

    cumulative_outflow = solve_ivp(
        compute_derivatives, (0, 96), [0, 0], t_eval=np.arange(97), max_step=0.05, rtol=1e-8
    ).y[1]
    np.testing.assert_allclose(
        simulate_runoff_mm_h(CONSTANT_RATIO_MODEL, STORM_RAIN_MM[None])[0],
        np.diff(cumulative_outflow),
        atol=0.01 * np.diff(cumulative_outflow).max(),
    )


def test_integer_lag_only_shifts_runoff():
    lagged = simulate_runoff_mm_h(replace(CONSTANT_RATIO_MODEL, lag_h=3), STORM_RAIN_MM[None])[0]
    np.testing.assert_allclose(
        lagged[3:], simulate_runoff_mm_h(CONSTANT_RATIO_MODEL, STORM_RAIN_MM[None])[0, :-3], atol=1e-6
    )


def test_measured_runoff_resets_storage():
    measured = np.full((1, 96), np.nan)
    measured[0, 40] = 5
    runoff = simulate_runoff_mm_h(CONSTANT_RATIO_MODEL, STORM_RAIN_MM[None], 0, measured)[0]
    assert runoff[40] == 5
    assert runoff[41] == pytest.approx(5, rel=0.15)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(arrays(float, (2, 60), elements=st.floats(0, 120)), st.floats(-3, 3), st.booleans())
def test_runoff_is_bounded_by_rain_and_increases_with_it(shihmen, rain, wetness, is_gauged):
    fit = shihmen.model.fits[-1]
    rain = np.array([rain[0], rain.sum(axis=0)])
    runoff = simulate_runoff_mm_h(fit.gauged_storage if is_gauged else fit.storage, rain, wetness)
    assert (runoff >= 0).all()
    assert (runoff.cumsum(axis=1) <= rain.cumsum(axis=1) + 1e-6).all()
    assert runoff[1].sum() >= runoff[0].sum() - 1e-6
