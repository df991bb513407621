"""Rain totals: the error model of mapped totals, user-stated totals, and physical upper limits."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct, field

from ...arrays import Floats
from ..noise import compute_gamma_factor
from ..parameters import (
    MAX_MAPPED_RAIN_MM_H,
    MAX_RAIN_RECORD_FACTOR,
    MIN_RAIN_RECORD_MM,
    MOUNTAIN_GAUGE_RATIO,
    MOUNTAIN_GAUGE_RATIO_LOG_SD,
    RAIN_FORECAST_TOTAL_LOG_SD,
)

NORMAL_P90 = 1.2816  # the standard normal's 90th percentile
NEGLIGIBLE_RAIN_MM = 1e-9
MIN_WEIGHT_SUM = 1e-300  # avoids 0 / 0 where all weights are 0


class TotalError(Struct, frozen=True, forbid_unknown_fields=True):
    """The error of a mapped rain total, as ln(measured / mapped), at the two knots `mapped_mm`.

    `log_sd` is the scale of `compute_gamma_factor`, which is the standard deviation of the log when small.
    """

    mapped_mm: tuple[float, float]
    log_median: tuple[float, float] = field(name="mean")
    log_sd: tuple[float, float] = field(name="deviation")

    def compute_factor(self, mapped_mm: Floats, deviates: Floats | float) -> Floats:
        """Return the ratio of measured to mapped total at `deviates` standard deviations from the median.

            factor = exp(log_median) × max(1 + log_sd × deviates / 3, 0)³

        The parameters are linear in ln(mapped_mm) between the knots, and constant outside them. The arguments
        broadcast.
        """
        log_total, log_knots = np.log(mapped_mm + NEGLIGIBLE_RAIN_MM), np.log(self.mapped_mm)
        log_median = np.interp(log_total, log_knots, self.log_median)
        log_sd = np.interp(log_total, log_knots, self.log_sd)
        return np.asarray(np.exp(log_median) * compute_gamma_factor(log_sd * deviates))


@dataclass(frozen=True)
class StatedTotal:
    """A user's rain total: one value, or a low and a high value that are the 10th and 90th percentiles."""

    low_mm: float
    high_mm: float | None = None
    is_at_wettest_gauge: bool = False

    @property
    def catchment_mm(self) -> float:
        """The midpoint of the range, converted to a catchment mean if it refers to the wettest gauge."""
        middle_mm = self.low_mm if self.high_mm is None else (self.low_mm + self.high_mm) / 2
        return middle_mm * (MOUNTAIN_GAUGE_RATIO if self.is_at_wettest_gauge else 1)

    def sample_totals_mm(self, total_deviates: Floats, ratio_deviates: Floats, is_forecast: bool) -> Floats:
        """Return catchment totals in mm for standard normal `total_deviates` and `ratio_deviates`.

        A range gives a normal error, clipped at a total of 0. A single value has a lognormal error if
        `is_forecast`, and none otherwise. For the wettest gauge, the conversion ratio is lognormal too, and
        at most 1.
        """
        if self.high_mm is not None and self.high_mm > self.low_mm:
            relative_half_width = (self.high_mm - self.low_mm) / (self.high_mm + self.low_mm)
            error = np.maximum(1 + relative_half_width * total_deviates / NORMAL_P90, 0)
        else:
            error = np.exp(RAIN_FORECAST_TOTAL_LOG_SD * total_deviates * is_forecast)
        ratio_error = np.minimum(
            np.exp(MOUNTAIN_GAUGE_RATIO_LOG_SD * ratio_deviates), 1 / MOUNTAIN_GAUGE_RATIO
        )
        return np.asarray(self.catchment_mm * error * (ratio_error if self.is_at_wettest_gauge else 1))


def sum_hours(values: Floats) -> Floats:
    """Sum `values` over its last axis, hours, which is retained with length 1."""
    return np.asarray(values.sum(axis=-1, keepdims=True))


def scale_to_total_mm(weights: Floats, total_mm: Floats | float) -> Floats:
    """Scale each row of `weights` (rows, hours) to sum to `total_mm` (rows, 1). A row of zeros stays 0."""
    return np.asarray(total_mm * weights / np.maximum(sum_hours(weights), MIN_WEIGHT_SUM))


def limit_rain_total_mm(total_mm: Floats, max_recorded_mm: float) -> Floats:
    """Apply a smooth upper limit to `total_mm`, elementwise. Totals up to the knee k are unchanged; above it,

        limited = k + h × tanh((total_mm - k) / h)

    where k = max(max_recorded_mm, MIN_RAIN_RECORD_MM) and h = (MAX_RAIN_RECORD_FACTOR - 1) × k.
    """
    knee_mm = max(max_recorded_mm, MIN_RAIN_RECORD_MM)
    headroom_mm = (MAX_RAIN_RECORD_FACTOR - 1) * knee_mm
    return np.where(
        total_mm > knee_mm, knee_mm + headroom_mm * np.tanh((total_mm - knee_mm) / headroom_mm), total_mm
    )


def clip_hourly_rain(rain_mm: Floats) -> Floats:
    """Clip `rain_mm` (members, hours) at `MAX_MAPPED_RAIN_MM_H`, and rescale the other wet hours.

    Each row's total is preserved, unless all of its wet hours reach the limit.
    """
    rain_mm = rain_mm.copy()
    for row in np.flatnonzero(rain_mm.max(axis=1) > MAX_MAPPED_RAIN_MM_H):
        descending_mm = np.sort(rain_mm[row][rain_mm[row] > NEGLIGIBLE_RAIN_MM])[::-1]
        # With the n heaviest hours at the limit, the others must be multiplied by factors[n].
        tail_sums_mm = np.cumsum(descending_mm[::-1])[::-1]
        factors = (tail_sums_mm[0] - MAX_MAPPED_RAIN_MM_H * np.arange(len(tail_sums_mm))) / tail_sums_mm
        rain_mm[row] = np.minimum(rain_mm[row] * factors.max(), MAX_MAPPED_RAIN_MM_H)
    return rain_mm
