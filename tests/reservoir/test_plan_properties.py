"""Property-based tests of routing and the release plan. Each guards a failure seen on a real storm."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from core.reservoir.plan import build_plan
from tests.reservoir.synthetic_floods import make_dam, make_flood_ensemble, make_planning_inputs

pytestmark = pytest.mark.slow

DETERMINISTIC_SETTINGS = settings(derandomize=True, max_examples=40, deadline=None)
FLOODS = st.builds(make_flood_ensemble, st.floats(50, 6000), st.floats(0, 60), st.floats(5, 15))
LEVELS = st.floats(238, 245)


@DETERMINISTIC_SETTINGS
@given(arrays(float, (4, 48), elements=st.floats(0, 15000)), st.floats(195, 247))
def test_route_conserves_mass_and_respects_limits(shihmen, flows, level_m):
    dam, schedule = make_dam(shihmen), flows[0]
    routed = dam.route(level_m, flows[1:], schedule)
    net_m3 = (flows[1:] - routed.outflow_cms).cumsum(axis=1) * 3600
    np.testing.assert_allclose(routed.storage_m3, dam.curve.to_volume_m3(level_m) + net_m3, atol=1)
    level = dam.curve.to_level_m(routed.storage_m3)
    assert level.max() <= max(level_m, 245) + 1e-9
    assert ((routed.release_cms <= dam.limits.interpolate_capacity_cms(level) + 0.01) | (level >= 245)).all()
    assert (routed.release_cms <= schedule).all()
    assert ((level >= 240 - 1e-6) | (routed.release_cms == 0)).all()
    assert ((level >= 245 - 1e-9) | (routed.excess_cms == 0)).all()


@DETERMINISTIC_SETTINGS
@given(FLOODS, st.floats(225, 245), st.sampled_from([None, 0, 300]), st.sampled_from([0.5, 0.8, 1]))
def test_plan_conserves_mass_and_respects_limits(shihmen, flood, level_m, release_now_cms, flood_quantile):
    dam, inflow = make_dam(shihmen), flood[0]
    plan = build_plan(
        make_planning_inputs(dam, flood, level_m, release_now_cms=release_now_cms, share=flood_quantile)
    )
    release, level = plan.outcome.release_cms, plan.outcome.level_m
    net_m3 = (inflow - plan.outcome.outflow_cms).cumsum() * 3600
    np.testing.assert_allclose(plan.outcome.storage_m3, dam.curve.to_volume_m3(level_m) + net_m3, atol=1)

    change = np.diff(release, prepend=release[0] if release_now_cms is None else release_now_cms)
    assert change.max() <= 600
    assert ((change >= -600) | (level < 240.1)).all()
    assert (release <= np.maximum(np.maximum.accumulate(inflow), 1000) + 10).all()
    assert level.min() >= min(level_m, 240) - 1e-6
    assert level[-1] >= min(level_m, 244.5) - 0.05
    is_nearly_full = np.array([level[hour : hour + 7].max() > 244.8 for hour in range(len(level))])
    is_rise_limited = (release < inflow - 10) & (inflow >= 300) & ~is_nearly_full
    assert ((change <= np.diff(inflow, prepend=inflow[0]).max() + 1e-6) | ~is_rise_limited).all()


@DETERMINISTIC_SETTINGS
@given(FLOODS, LEVELS, st.sampled_from(["floor_m", "full_level_m", "safe_release_cms", "ramp_cms_per_h"]))
def test_relaxing_a_limit_never_introduces_spill(shihmen, flood, level_m, name):
    values = {
        "floor_m": (243, 240, 235, 232),
        "full_level_m": (245, 245.5, 247),
        "safe_release_cms": (500, 1000, 2000),
        "ramp_cms_per_h": (200, 600, 3000),
    }[name]
    spill_free_flags = [
        build_plan(make_planning_inputs(make_dam(shihmen, **{name: value}), flood, level_m)).is_spill_free
        for value in values
    ]
    assert spill_free_flags == sorted(spill_free_flags)


@DETERMINISTIC_SETTINGS
@given(st.floats(5, 900), st.floats(0, 60), st.floats(244, 245))
def test_small_flood_causes_no_spill_or_peak_amplification(shihmen, peak_cms, peak_h, level_m):
    flood = make_flood_ensemble(peak_cms, peak_h, 8)
    plan = build_plan(make_planning_inputs(make_dam(shihmen), flood, level_m))
    assert plan.is_spill_free
    assert plan.outcome.release_cms.max() <= flood[0].max() + 1e-6


@DETERMINISTIC_SETTINGS
@given(FLOODS, LEVELS)
def test_release_increases_smoothly_with_inflow(shihmen, flood, level_m):
    releases = [
        build_plan(make_planning_inputs(make_dam(shihmen), flood * factor, level_m)).outcome.release_cms
        for factor in (1, 1.01, 1.2)
    ]
    first_cms, peak_cms = np.array([(release[0], release.max()) for release in releases]).T
    tolerance_cms = 30 + 0.04 * flood[0].max()
    assert 0 <= first_cms[1] - first_cms[0] <= tolerance_cms
    assert abs(peak_cms[1] - peak_cms[0]) <= tolerance_cms
    assert first_cms[2] >= first_cms[1]
    assert peak_cms[2] >= peak_cms[0] - 30  # orders are rounded, and change only every three hours
    for release in releases:
        assert (np.diff(np.flatnonzero(release)) == 1).all(), "the gates close and reopen"
