"""Tests of the release rule's formulas, against values that can be computed by hand."""

import numpy as np
import pytest

from core.reservoir.guide_curve import compute_guide_storage, compute_large_flood_quantile
from core.reservoir.limits import Limits
from core.reservoir.release_limits import (
    compute_allowed_release_cms,
    compute_emergency_release_cms,
    limit_ramp_rate,
    limit_statutory_rise,
    round_down_to_step,
    round_up_to_step,
)
from core.reservoir.release_targets import (
    compute_guide_release_cms,
    compute_no_spill_release_cms,
    compute_recession_release_cms,
    compute_sustainable_release_cms,
    hedge_peak_release_cms,
)


def test_guide_curve_reserves_central_flood_and_refillable_part_of_large_flood():
    inflow_cms = np.array([[0.0, 0, 2000, 0], [0, 0, 6000, 0]])
    guide = compute_guide_storage(inflow_cms, 20_000, 20_000, safe_cms=1000, flood_quantile=1)
    # It reserves the smaller flood's volume before the peak, and 1.5 h of the larger one's inflow during it.
    assert guide.tolist() == [18_000, 18_000, 11_000, 20_000]


def test_large_flood_quantile_is_never_below_central_forecast():
    by_member = np.array([[5.0, 0], [1, 2], [3, 4]])
    assert compute_large_flood_quantile(by_member, 0.5).tolist() == [5, 2]


def test_guide_release_spreads_excess_storage_over_recovery_time():
    assert compute_guide_release_cms(np.full(12, 100.0), 1600, np.full(12, 1000.0)) == 100 + 600 / 6


def test_recession_release_ignores_later_rise():
    inflow_cms = np.repeat([500.0, 9000], [12, 36])
    assert compute_recession_release_cms(inflow_cms, 0, 2400) == 500 - 2400 / 24


def test_sustainable_release_lasts_until_flood():
    inflow_cms = np.repeat([100.0, 3000, 0], [10, 5, 20])
    assert compute_sustainable_release_cms(inflow_cms, 2500, 500, 3) == 100 + 2000 / 10


def test_no_spill_release_is_set_by_critical_hour():
    assert compute_no_spill_release_cms(np.array([100.0, 900, 0]), 400) == (1000 - 400) / 2


@pytest.mark.parametrize(("pool_fraction", "expected_cms"), [(0, 1700), (0.25, 1850), (0.5, 2000), (1, 2000)])
def test_hedging_ends_at_half_full_pool(pool_fraction, expected_cms):
    assert hedge_peak_release_cms(2000, pool_fraction) == pytest.approx(expected_cms)


@pytest.mark.parametrize(
    ("inflow_cms", "expected_cms"),
    [([0, 0], 0), ([0, 2000], (2000 - 600 - 400) / 2), ([0, 9000], 1000), ([3000, 0], 3000 - 400)],
    ids=["no_inflow", "ramp_start", "statutory_maximum", "overflow"],
)
def test_emergency_release_exceeds_statutory_maximum_only_for_overflow(inflow_cms, expected_cms):
    assert compute_emergency_release_cms(np.array(inflow_cms, dtype=float), 400, 600, 1000) == expected_cms


@pytest.mark.parametrize(("previous_cms", "expected_cms"), [(None, [1000, 1000, 1500]), (0, [0, 600, 1200])])
def test_allowed_release_applies_ramp_rate_only_to_known_release(previous_cms, expected_cms):
    limits, running_peak_cms = Limits(10, 0, 0, 1000, 600, ((0, 9000),)), np.array([[200.0, 800, 1500]])
    allowed_cms = compute_allowed_release_cms(running_peak_cms, limits, previous_cms, np.arange(3))
    assert allowed_cms.tolist() == [expected_cms]


def test_ramp_rate_bounds_are_rounded_inwards():
    assert [limit_ramp_rate(cms, 1234, 600, 10) for cms in (0, 1000, 5000)] == [640, 1000, 1830]


def test_statutory_rise_limit_never_forces_decrease():
    assert [limit_statutory_rise(2000, 1234, rise_cms, 10) for rise_cms in (0, 100)] == [1234, 1330]


def test_rounding_ignores_floating_point_error():
    assert round_down_to_step(30 - 1e-9, 10) == round_up_to_step(30 + 1e-9, 10) == 30
