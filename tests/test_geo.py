import numpy as np
import pytest

from core.geo import apply_offset_km, compute_distance_km, compute_offset_km


def test_distance_matches_the_aviation_formulary():
    # Los Angeles to New York: 0.623585 radians.
    assert compute_distance_km(33.95, -118.4, 40 + 38 / 60, -73 - 47 / 60) == pytest.approx(
        0.623585 * 6371, abs=0.1
    )


def test_apply_offset_inverts_compute_offset_across_date_line_and_greenwich():
    start, end = ([20, -5], [179, 359]), ([25, -8], [184, 3])
    np.testing.assert_allclose(apply_offset_km(*start, *compute_offset_km(*start, *end)), end)
