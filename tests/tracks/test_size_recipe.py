"""Tests of the recipe that compresses gale radii for the embedded archive."""

import numpy as np

from assets.recipes.sizes import compress_radii


def test_compress_radii_is_independent_of_later_fixes():
    radius_km = np.exp(np.random.default_rng(0).normal(0, 0.12, 40).cumsum()) * 300
    taiwan_distance_km = np.linspace(2500, 100, 40)
    full_result = compress_radii(radius_km, taiwan_distance_km)
    assert 2 < np.isfinite(full_result).sum() < 12
    for fix_count in range(1, 40):
        np.testing.assert_array_equal(
            compress_radii(radius_km[:fix_count], taiwan_distance_km[:fix_count]), full_result[:fix_count]
        )
