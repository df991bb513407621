"""Tests of the assignment of storms to members, and of the distribution of a rain total."""

import numpy as np
import pytest

from core.inflow.rain.members import assign_rows, distribute_total_mm


@pytest.mark.parametrize(
    ("row_count", "member_count", "expected"),
    [(3, 5, [0, 1, 1, 2, 2]), (5, 3, [0, 1, 3]), (1, 3, [0, 0, 0]), (4, 1, [0])],
)
def test_assign_rows_reserves_row_0_for_central_member(row_count, member_count, expected):
    assert assign_rows(row_count, member_count).tolist() == expected


def test_total_is_centred_on_closest_approach_where_map_is_dry():
    from_closest_h = np.arange(-30.0, 31)
    is_included = abs(from_closest_h) <= 20
    rain_mm = distribute_total_mm(200, np.zeros(len(from_closest_h)), from_closest_h, is_included)
    assert rain_mm.sum() == pytest.approx(200)
    assert from_closest_h[rain_mm.argmax()] == 0
    assert not rain_mm[~is_included].any()
