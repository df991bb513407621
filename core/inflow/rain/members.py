"""Hourly rain for each ensemble member, from the rain map and the user's inputs.

Each hour takes its rain from the first source that covers it:

1. a rain gauge, unperturbed;
2. the user's rain forecast, perturbed;
3. the rain map. These "unspecified" hours receive a sampled total, distributed by a sampled pattern. The
   total is the remainder of the user's stated total if there is one, and otherwise is estimated from the map.

Rain is in mm, as (members, hours). Totals and standard normal deviates are (members, 1). Member 0 has
deviates and noise of 0, so it is unperturbed.
"""

import numpy as np

from ...arrays import Bools, Floats, Ints
from ..inputs import HourlyInputs
from ..model import Fit
from ..noise import (
    compute_error_growth,
    compute_gamma_factor,
    sample_red_noise,
    sample_stratified_normal,
    shift_rows,
)
from ..parameters import (
    FALLBACK_RAIN_DECAY_H,
    FALLBACK_RAIN_MM_H,
    MAX_FORECAST_RAIN_MM_H,
    MAX_RAIN_REMAINDER_FACTOR,
    RAIN_BURST_LOG_SD,
    RAIN_FORECAST_BURST_LOG_SD,
    RAIN_FORECAST_TOTAL_LOG_SD,
    RAIN_TIMING_SD_H,
)
from .gauge_correction import correct_mapped_rain_mm
from .totals import clip_hourly_rain, limit_rain_total_mm, scale_to_total_mm, sum_hours

MIN_RAIN_FACTOR = 1e-9  # avoids division by a what-if factor of 0


def sample_member_rain_mm(
    fit: Fit,
    storm_rain_mm: Floats,
    inputs: HourlyInputs,
    is_forecast: bool,
    member_count: int,
    rng: np.random.Generator,
) -> Floats:
    """Sample hourly catchment rain in mm, of shape (member_count, hours).

    `storm_rain_mm` (storms, hours) is the mapped rain of the central storm, in row 0, and of any perturbed
    storms. `is_forecast` adds a forecast error to a single stated total.
    """
    total_deviates = sample_stratified_normal(rng, member_count)
    ratio_deviates = sample_stratified_normal(rng, member_count)
    timing_deviates = sample_stratified_normal(rng, member_count)
    noise = sample_red_noise(rng, member_count, len(inputs.time))
    noise = noise * compute_error_growth(inputs.measured_rain_mm)

    specified_mm = _sample_specified_rain_mm(inputs, total_deviates, noise)
    is_unspecified = np.isnan(specified_mm[0])

    storm_indices = assign_rows(len(storm_rain_mm), member_count)
    mapped_mm = corrected_mm = storm_rain_mm[storm_indices]
    if np.isfinite(inputs.measured_rain_mm).any():
        corrected_mm = correct_mapped_rain_mm(fit.gauge_correction, storm_rain_mm, inputs.measured_rain_mm)
        corrected_mm = corrected_mm[storm_indices]
    pattern_mm = _perturb_pattern_mm(corrected_mm, fit.spread, timing_deviates, noise)

    if inputs.stated_total is None:
        total_mm = _estimate_total_mm(fit, mapped_mm, corrected_mm * is_unspecified, total_deviates)
        weights = pattern_mm * is_unspecified
    else:
        stated_mm = inputs.stated_total.sample_totals_mm(total_deviates, ratio_deviates, is_forecast)
        total_mm = _compute_remainder_mm(stated_mm, specified_mm, mapped_mm, inputs)
        weights = distribute_total_mm(1, pattern_mm, inputs.from_closest_h, inputs.in_event & is_unspecified)
    unspecified_mm = clip_hourly_rain(scale_to_total_mm(weights, inputs.rain_factor * total_mm))
    return np.where(is_unspecified, unspecified_mm, specified_mm)


def distribute_total_mm(
    total_mm: float, pattern_mm: Floats, from_closest_h: Floats, is_included: Bools
) -> Floats:
    """Distribute `total_mm` over the hours in the mask `is_included`, in proportion to the weights

        pattern_mm + FALLBACK_RAIN_MM_H × exp(-|from_closest_h| / FALLBACK_RAIN_DECAY_H)

    `pattern_mm` has hours on the last axis. Where it is zero throughout, the second term centres the rain on
    the closest approach.
    """
    fallback_mm = FALLBACK_RAIN_MM_H * np.exp(-abs(from_closest_h) / FALLBACK_RAIN_DECAY_H)
    return scale_to_total_mm((pattern_mm + fallback_mm) * is_included, total_mm)


def assign_rows(row_count: int, member_count: int) -> Ints:
    """Return a row index per member: 0 for member 0, and any further rows divided evenly among the rest.

    For example, 3 rows and 5 members give [0, 1, 1, 2, 2]. With a single row, every member gets it.
    """
    row_indices = np.zeros(member_count, dtype=np.int64)
    if row_count > 1 and member_count > 1:
        row_indices[1:] = 1 + np.arange(member_count - 1) * (row_count - 1) // (member_count - 1)
    return row_indices


def _sample_specified_rain_mm(inputs: HourlyInputs, total_deviates: Floats, noise: Floats) -> Floats:
    """Return measured rain and the perturbed rain forecast as (members, hours), NaN in unspecified hours."""
    measured_mm = np.broadcast_to(inputs.measured_rain_mm, noise.shape)
    is_forecast_hour = np.isfinite(inputs.forecast_rain_mm)
    if not is_forecast_hour.any():
        return measured_mm
    runs_mm = np.nan_to_num([inputs.forecast_rain_mm, *inputs.forecast_runs_mm])
    member_runs_mm = runs_mm[assign_rows(len(runs_mm), len(noise))]
    forecast_mm = _perturb_rain_forecast_mm(member_runs_mm, inputs.rain_factor, total_deviates, noise)
    return np.where(is_forecast_hour, forecast_mm, measured_mm)


def _perturb_rain_forecast_mm(
    forecast_mm: Floats, rain_factor: float, total_deviates: Floats, noise: Floats
) -> Floats:
    """Apply lognormal errors to the total and the hours of `forecast_mm`.

        total = rain_factor × Σ forecast × exp(RAIN_FORECAST_TOTAL_LOG_SD × total_deviates)
        rain(t) ∝ forecast(t) × exp(RAIN_FORECAST_BURST_LOG_SD × noise(t))

    Each hour is then limited to `MAX_FORECAST_RAIN_MM_H`, and the excess is discarded.
    """
    total_mm = rain_factor * sum_hours(forecast_mm) * np.exp(RAIN_FORECAST_TOTAL_LOG_SD * total_deviates)
    weights = forecast_mm * np.exp(RAIN_FORECAST_BURST_LOG_SD * noise)
    return np.minimum(scale_to_total_mm(weights, total_mm), MAX_FORECAST_RAIN_MM_H)


def _perturb_pattern_mm(rain_mm: Floats, spread: float, timing_deviates: Floats, noise: Floats) -> Floats:
    """Shift `rain_mm` in time, and multiply it by autocorrelated bursts. Its total is not conserved.

        pattern(t) = rain(t - delay) × compute_gamma_factor(spread × RAIN_BURST_LOG_SD × noise(t))

    The delay is spread × `RAIN_TIMING_SD_H` × `timing_deviates`, rounded to whole hours.
    """
    delay_h = spread * RAIN_TIMING_SD_H * timing_deviates
    return shift_rows(rain_mm, delay_h) * compute_gamma_factor(spread * RAIN_BURST_LOG_SD * noise)


def _estimate_total_mm(fit: Fit, mapped_mm: Floats, unspecified_mm: Floats, deviates: Floats) -> Floats:
    """Return the total of `unspecified_mm` times a draw from `fit.total_error`, with an upper limit.

    The error depends on the total of `mapped_mm`, the uncorrected rain of all hours, as it did in the fit.
    """
    error_factor = fit.total_error.compute_factor(sum_hours(mapped_mm), deviates)
    return limit_rain_total_mm(sum_hours(unspecified_mm) * error_factor, fit.max_rain_total_mm)


def _compute_remainder_mm(
    stated_mm: Floats, specified_mm: Floats, mapped_mm: Floats, inputs: HourlyInputs
) -> Floats:
    """Return the part of the total `stated_mm` that falls in the hours where `specified_mm` is NaN.

        remainder = stated - measured - forecast, at most expected × MAX_RAIN_REMAINDER_FACTOR
        expected = max(stated, measured) × the unspecified hours' fraction of the event's mapped rain

    The upper limit prevents rain that did not fall from producing a second flood. If rain was measured and
    there is no rain forecast, the remainder is at least expected / `MAX_RAIN_REMAINDER_FACTOR`, so that rain
    continues after the readings exceed the total. Otherwise it is at least 0. The result excludes
    `inputs.rain_factor`.
    """
    is_unspecified, is_forecast_hour = np.isnan(specified_mm[0]), np.isfinite(inputs.forecast_rain_mm)
    specified_mm = np.nan_to_num(specified_mm)
    measured_mm = sum_hours(specified_mm * (inputs.in_event & ~is_forecast_hour))
    forecast_mm = sum_hours(specified_mm * is_forecast_hour) / max(inputs.rain_factor, MIN_RAIN_FACTOR)

    hourly_fractions = distribute_total_mm(1, mapped_mm, inputs.from_closest_h, inputs.in_event)
    expected_mm = np.maximum(stated_mm, measured_mm) * sum_hours(hourly_fractions * is_unspecified)
    is_gauged_only = (measured_mm > 0) & ~is_forecast_hour.any()
    min_mm = np.where(is_gauged_only, expected_mm / MAX_RAIN_REMAINDER_FACTOR, 0)
    max_mm = expected_mm * MAX_RAIN_REMAINDER_FACTOR
    return np.asarray(np.clip(stated_mm - measured_mm - forecast_mm, min_mm, max_mm))
