"""Tests of the limits on rain totals and hourly rain."""

import numpy as np

from core.inflow.rain.totals import clip_hourly_rain, limit_rain_total_mm, scale_to_total_mm


def test_clip_hourly_rain_redistributes_excess():
    rain = clip_hourly_rain(np.array([[300.0, 90, 10, 0, 20], [5, 1, 0, 0, 0]]))
    np.testing.assert_allclose(rain[1], [5, 1, 0, 0, 0])
    np.testing.assert_allclose(rain[0], [100, 100, 100, 0, 100])
    np.testing.assert_allclose(clip_hourly_rain(np.array([[130.0, 40, 20]])), [[100, 60, 30]])


def test_limit_rain_total_saturates_only_above_recorded_maximum():
    limited_mm = limit_rain_total_mm(np.array([0, 1000, 1500, 1e5]), max_recorded_mm=1000)
    np.testing.assert_allclose(limited_mm, [0, 1000, 1000 + 500 * np.tanh(1), 1500])


def test_scale_to_total_leaves_dry_row_at_zero():
    scaled_mm = scale_to_total_mm(np.array([[1.0, 3], [0, 0]]), np.array([[100], [50]]))
    np.testing.assert_allclose(scaled_mm, [[25, 75], [0, 0]])
