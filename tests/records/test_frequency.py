"""The worked examples are as quoted in the tests of the US Army Corps of Engineers' Numerics library."""

import numpy as np
import pytest
from scipy import stats

from core.records.frequency import (
    DISTRIBUTIONS,
    compute_design_floods,
    compute_plotting_periods_y,
    compute_return_period_y,
    fit_gumbel_parameters,
)


def parse_numbers(text):
    return np.array(text.split(), dtype=float)


# Rao and Hamed (2000), Flood Frequency Analysis, Table 7.2.1: Sugar Creek at Crawfordsville, ft³/s.
SUGAR_CREEK_MAXIMA = parse_numbers("""
    17600 3660 903 5050 24000 11400 9470 8970 7710 14800 13900 20800 9470 7860 7860 2730 6480 18200 26300
    15100 14600 7300 8580 15100 15100 21800 6200 2130 11100 14300 11200 6670 5440 9370 6900 9680 6810 7730
    5290 12200 9750 7390 13100 7190 8850 6290 18800 9740 2990 6950 9390 12400 21200
""")
# Bobée and Ashkar (1991), The Gamma Family, Table 1.2: the Harricana River at Amos, m³/s.
HARRICANA_MAXIMA = parse_numbers("""
    122 244 214 173 229 156 212 263 146 183 161 205 135 331 225 174 98.8 149 238 262 132 235 216 240 230 192
    195 172 173 172 153 142 317 161 201 204 194 164 183 161 167 179 185 117 192 337 125 166 99.1 202 230 158
    262 154 164 182 164 183 171 250 184 205 237 177 239 187 180 173 174
""")
RETURN_PERIODS_Y = np.array([2, 10, 100])


def test_gumbel_equals_rao_and_hameds_example_7_2_1():
    assert fit_gumbel_parameters(SUGAR_CREEK_MAXIMA) == pytest.approx((8074.4, 4441.4), rel=2e-4)
    expected = 8074.4 - 4441.4 * np.log(-np.log(1 - 1 / RETURN_PERIODS_Y))
    fitted = compute_design_floods(SUGAR_CREEK_MAXIMA, RETURN_PERIODS_Y, "gumbel")
    assert fitted["peak_cms"].tolist() == pytest.approx(expected, rel=2e-4)
    assert compute_return_period_y(SUGAR_CREEK_MAXIMA, expected) == pytest.approx(RETURN_PERIODS_Y, rel=2e-3)


def test_log_pearson_equals_bobee_and_ashkars_example_7_4():
    expected = 10 ** stats.pearson3(-0.04061, 2.26878, 0.10699).isf(1 / RETURN_PERIODS_Y)
    fitted = compute_design_floods(HARRICANA_MAXIMA, RETURN_PERIODS_Y, "log-pearson3")
    assert fitted["peak_cms"].tolist() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "distribution"),
    [("gev", stats.genextreme(-0.15, 1500, 900)), ("pearson3", stats.pearson3(1.2, 2500, 1200))],
)
def test_design_floods_recover_distribution_from_large_sample(name, distribution):
    sample = distribution.ppf((np.arange(600) + 0.5) / 600)
    fitted = compute_design_floods(sample, RETURN_PERIODS_Y, name)
    assert fitted["peak_cms"].tolist() == pytest.approx(distribution.isf(1 / RETURN_PERIODS_Y), rel=0.02)


def test_bootstrap_interval_width_matches_standard_error():
    # Kite's standard error of a Gumbel quantile by moments.
    factor = -np.sqrt(6) / np.pi * (np.euler_gamma + np.log(-np.log(1 - 1 / RETURN_PERIODS_Y)))
    sample = stats.gumbel_r(1500, 900).ppf((np.arange(200) + 0.5) / 200)
    error = sample.std() * np.sqrt((1 + 1.1396 * factor + 1.1 * factor**2) / 200)
    fitted = compute_design_floods(sample, RETURN_PERIODS_Y, "gumbel")
    assert (fitted["high_cms"] - fitted["low_cms"]).tolist() == pytest.approx(2 * 1.645 * error, rel=0.12)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_design_floods_are_ordered_for_short_record_with_zero_flow(name):
    fitted = compute_design_floods(
        parse_numbers("0 90 300 310 700 900 1500 1600 2900 5000"), RETURN_PERIODS_Y, name
    )
    assert fitted["peak_cms"].is_monotonic_increasing
    assert (fitted["low_cms"] < fitted["peak_cms"]).all()
    assert (fitted["peak_cms"] < fitted["high_cms"]).all()


def test_plotting_periods_match_gringorten_formula():
    assert compute_plotting_periods_y(parse_numbers("5 9 1")) == pytest.approx(
        3.12 / (np.array([2, 1, 3]) - 0.44)
    )
