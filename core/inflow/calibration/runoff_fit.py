"""Calibration of the storage function on storms with and without floods."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from scipy.optimize import least_squares

from ...arrays import Floats
from ...records.passages import Passage
from ...records.site import Site
from ..ensemble import compute_antecedent_wetness
from ..model import Fit
from ..parameters import (
    DAILY_FLOOD_WEIGHT,
    MAX_WETNESS_SLOPE,
    MIN_FLOW_SD_FRACTION,
    NO_FLOOD_WEIGHT,
    STORAGE_FIT_TOLERANCE,
    STORAGE_FUNCTION_PRIORS,
    STORAGE_PRIOR_WEIGHT,
    STORAGE_SOFT_L1_SCALE,
    WETNESS_SLOPE_COUNT,
)
from ..runoff.storage_function import StorageFunction, simulate_runoff_mm_h


class _InflowResiduals:
    """Residuals of measured hours, daily means and the peaks of hourly floods; never of reconstructed hours.

    Flow residuals are divided by the square root of each storm's standard deviation, a compromise between
    RMSE and NSE. Peak residuals are log ratios.
    """

    def __init__(self, site: Site, storms: Sequence[Passage]) -> None:
        spans, measured, scales = [], [], []
        for row, storm in enumerate(storms):
            hourly_readings = [
                (slice(hour, hour + 1), storm.inflow_cms[hour])
                for hour in np.flatnonzero(np.isfinite(storm.scored_cms))
            ]
            readings = hourly_readings if storm.is_hourly else storm.scored_days
            values = [value for _, value in readings]
            flow_sd = max(float(np.std(values)), MIN_FLOW_SD_FRACTION * site.flood_cms)
            weight = NO_FLOOD_WEIGHT if not storm.is_flood else 1 if storm.is_hourly else DAILY_FLOOD_WEIGHT
            spans += [(row, span.start, span.stop) for span, _ in readings]
            measured += values
            scales += [weight / np.sqrt(flow_sd * site.flood_cms * len(values))] * len(values)
        self._rows, self._starts, self._stops = np.array(spans).T
        self._measured_cms, self._scales = np.array(measured), np.array(scales)
        self._hourly_flood_rows = [
            row for row, storm in enumerate(storms) if storm.is_flood and storm.is_hourly
        ]
        self._hourly_flood_cms = np.array([storm.scored_cms for storm in storms])[self._hourly_flood_rows]

    def evaluate(self, inflows_cms: Floats) -> Floats:
        """Return the residual vector for `inflows_cms` of shape (storms, hours)."""
        cumulative = np.pad(inflows_cms.cumsum(axis=1), ((0, 0), (1, 0)))
        sums_cms = cumulative[self._rows, self._stops] - cumulative[self._rows, self._starts]
        means_cms = sums_cms / (self._stops - self._starts)
        peaks_cms = (inflows_cms[self._hourly_flood_rows] * np.isfinite(self._hourly_flood_cms)).max(axis=1)
        peak_errors = np.log(peaks_cms / np.nanmax(self._hourly_flood_cms, axis=1))
        return np.concatenate([(means_cms - self._measured_cms) * self._scales, peak_errors])


def fit_storage_function(
    site: Site, storms: Sequence[Passage], rain_mm: Floats, base_cms: float
) -> StorageFunction:
    """Fit the storage function to the inflow of `storms` by bounded soft-L1 least squares with a weak prior.

    `rain_mm` is (storms, hours), on the passages' hours. `base_cms` is added to the simulated runoff.
    """
    inflow_residuals = _InflowResiduals(site, storms)
    initial, scale, lower, upper = np.array(list(STORAGE_FUNCTION_PRIORS.values())).T

    def build_storage_function(values: Floats) -> StorageFunction:
        return StorageFunction(**dict(zip(STORAGE_FUNCTION_PRIORS, values.tolist(), strict=True)))

    def compute_residuals(values: Floats) -> Floats:
        runoff_mm_h = simulate_runoff_mm_h(build_storage_function(values), rain_mm)
        flow_residuals = inflow_residuals.evaluate(base_cms + runoff_mm_h * site.cms_per_mm_h)
        return np.concatenate([STORAGE_PRIOR_WEIGHT * (values - initial) / scale, flow_residuals])

    # The soft-L1 loss prevents one mistimed flood from dominating the fit.
    solution = least_squares(
        compute_residuals,
        initial,
        bounds=(lower, upper),
        x_scale=scale,
        ftol=STORAGE_FIT_TOLERANCE,
        loss="soft_l1",
        f_scale=STORAGE_SOFT_L1_SCALE,
    )
    return build_storage_function(solution.x.round(4))


def fit_wetness_slope(fit: Fit, site: Site, storms: Sequence[Passage], rain_mm: Floats) -> float:
    """Return the `wetness_per_log_flow` that minimises the absolute residuals, by grid search.

    `rain_mm` is (storms, hours). A result of 0 means that antecedent flow has no predictive value.
    """
    inflow_residuals = _InflowResiduals(site, storms)
    antecedent_cms = np.array([storm.antecedent_flow_cms for storm in storms])

    def compute_absolute_error(slope: float) -> float:
        wetness = compute_antecedent_wetness(replace(fit, wetness_per_log_flow=slope), antecedent_cms)
        inflows_cms = fit.base_cms + simulate_runoff_mm_h(fit.storage, rain_mm, wetness) * site.cms_per_mm_h
        return float(abs(inflow_residuals.evaluate(inflows_cms)).sum())

    slopes = np.linspace(0, MAX_WETNESS_SLOPE, WETNESS_SLOPE_COUNT)
    return round(float(min(slopes, key=compute_absolute_error)), 2)
