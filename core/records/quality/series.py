"""Tests of the inflow or the rain as a series. Each array has a value for every hour, NaN where missing."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats
from .limits import GaugeLimits

MAX_LOG_SPIKE = 0.4  # beyond both neighbours; the true peaks in the records reach 0.22
MIN_FLAT_H = 4  # Soulik's true peak is three equal readings
FLAT_INFLOW_FLOOD_FRACTION = 0.5  # below this, level steps of 1 cm make equal inflows common
FLAT_INFLOW_RAIN_MM_H = 160  # assumed: a run's rain total × its hours, at which the inflow must change
MIN_FLAT_RAIN_MM_BY_LENGTH_H = {2: 10, 3: 1, 6: 0.3}  # assumed: equal hours of less rain occur by chance

RUNOFF_LAG_H = 4  # in the records, the inflow peaks within this time after the rain ends
RAIN_SPIKE_FACTOR = 2
MIN_RISE_PER_RAIN = 0.1  # the rise of runoff per mm/h of a true burst of rain
RAIN_DIP_FACTOR, RAIN_DIP_MARGIN_MM = 3, 4  # assumed
MAX_TRUE_STOP_MM = 8  # in the records, true rain falls to exactly 0 from at most 7 mm
RECESSION_FRACTION, RECESSION_WINDOW_H = 0.85, 6  # assumed

DRY_RISE_FLOOD_FRACTION = 0.25  # assumed: the inflow cannot rise by more without rain
MIN_ONGOING_RISE_H, MIN_ENDED_RISE_H = 3, 8  # false rises in Feitsui's records last up to 6 h
MAX_DEAD_RAIN_H = 24  # assumed: how long before such a rise the rain gauges have failed


@dataclass(frozen=True)
class RainGrade:
    """The thresholds at which rain gets one grade of flag.

    A spike exceeds `RAIN_SPIKE_FACTOR` times the highest rain within `spike_window_h`, plus
    `spike_margin_mm`. A dropout is up to `max_dropout_h` zeros after an hour with at least `stop_mm`.
    """

    is_rejected: bool
    spike_window_h: int
    spike_margin_mm: float
    stop_mm: float
    max_dropout_h: int


# In the records, the margin of a true spike reaches 25 mm, and under 1% of hours with 3 mm precede exactly 0.
RAIN_GRADES = (
    RainGrade(is_rejected=True, spike_window_h=3, spike_margin_mm=30, stop_mm=3, max_dropout_h=6),
    RainGrade(is_rejected=False, spike_window_h=1, spike_margin_mm=10, stop_mm=1, max_dropout_h=24),
)


def mask_inflow_spikes(inflow_cms: Floats, limits: GaugeLimits) -> Bools:
    """Mask each inflow that is far above, or far below, both its neighbours."""
    log_inflow = np.log(inflow_cms + limits.inflow_offset_cms)
    before, after = _shift(log_inflow, 1), _shift(log_inflow, -1)
    excess = np.maximum(log_inflow - np.maximum(before, after), np.minimum(before, after) - log_inflow)
    return np.asarray(excess > MAX_LOG_SPIKE * limits.response_factor)


def mask_flat_inflow(inflow_cms: Floats, rain_mm: Floats, limits: GaugeLimits) -> Bools:
    """Mask the repeats in each long run of equal inflows, at a high flow or in heavy rain."""
    is_flat = np.zeros(len(inflow_cms), bool)
    for start, end in _iter_equal_runs(inflow_cms, MIN_FLAT_H):
        is_high = inflow_cms[start] >= FLAT_INFLOW_FLOOD_FRACTION * limits.site.flood_cms
        last_day_mm = rain_mm[start:end][-24:]
        is_wet = np.nansum(last_day_mm) * len(last_day_mm) >= FLAT_INFLOW_RAIN_MM_H
        is_flat[start + 1 : end] = is_high or is_wet
    return is_flat


def mask_flat_rain(rain_mm: Floats) -> Bools:
    """Mask the repeats in a run of equal rain that is too long, or too heavy, to be chance.

    Nothing is masked if most other wet hours repeat too, as totals that were spread over hours do.
    """
    is_flat, is_repeat = np.zeros(len(rain_mm), bool), rain_mm == _shift(rain_mm, 1)
    is_in_run = is_repeat | (rain_mm == _shift(rain_mm, -1))
    for start, end in _iter_equal_runs(rain_mm, 2):
        is_other_wet = rain_mm > 0
        is_other_wet[start:end] = False
        if 2 * is_in_run[is_other_wet].sum() < is_other_wet.sum():
            min_mm = min(
                mm for length_h, mm in MIN_FLAT_RAIN_MM_BY_LENGTH_H.items() if end - start >= length_h
            )
            is_flat[start + 1 : end] = rain_mm[start] >= min_mm
    return is_flat


def mask_rain_spikes(rain_mm: Floats, inflow_cms: Floats, limits: GaugeLimits, grade: RainGrade) -> Bools:
    """Mask each hour of rain that far exceeds its neighbours, unless the inflow has responded to it."""
    offsets = [offset for offset in range(-grade.spike_window_h, grade.spike_window_h + 1) if offset]
    neighbour_mm = np.fmax.reduce([_shift(rain_mm, offset) for offset in offsets])
    later_cms = np.fmax.reduce([_shift(inflow_cms, -lag_h) for lag_h in range(RUNOFF_LAG_H)])
    rise_mm_h = (later_cms - _shift(inflow_cms, 1)) / limits.site.cms_per_mm_h
    has_response = rise_mm_h >= MIN_RISE_PER_RAIN * (rain_mm - neighbour_mm)
    return np.asarray((rain_mm > RAIN_SPIKE_FACTOR * neighbour_mm + grade.spike_margin_mm) & ~has_response)


def mask_dry_rises(rain_mm: Floats, inflow_cms: Floats, limits: GaugeLimits) -> Bools:
    """Mask each inflow that has risen by more than the rain before a dry spell can explain."""
    is_risen = np.zeros(len(rain_mm), bool)
    for start, end in _iter_dry_runs(rain_mm, RUNOFF_LAG_H + 1):
        late_hours = slice(start + RUNOFF_LAG_H - 1, end)
        rise_cms = inflow_cms[late_hours] - np.fmin.accumulate(inflow_cms[late_hours])
        is_risen[late_hours] = rise_cms > DRY_RISE_FLOOD_FRACTION * limits.site.flood_cms
    return is_risen


def mask_dead_rain(rain_mm: Floats, is_dry_rise: Bools) -> Bools:
    """Mask the zeros around a rise from `mask_dry_rises` that is too long to be an error of the inflow."""
    is_dead = np.zeros(len(rain_mm), bool)
    for start, end in _iter_dry_runs(rain_mm, RUNOFF_LAG_H + 1):
        for first, stop in _iter_equal_runs(np.where(is_dry_rise[start:end], 1, np.nan), MIN_ONGOING_RISE_H):
            if start + stop == end or stop - first >= MIN_ENDED_RISE_H:
                is_dead[start + max(first - MAX_DEAD_RAIN_H, 0) : start + stop] = True
    return is_dead


def mask_rain_dropouts(rain_mm: Floats, is_receding: Bools, grade: RainGrade) -> Bools:
    """Mask each run of zeros that follows rain abruptly, unless light rain ends in a recession."""
    is_dropout = np.zeros(len(rain_mm), bool)
    for start, end in _iter_dry_runs(rain_mm, 1):
        if start and rain_mm[start - 1] >= grade.stop_mm and end - start <= grade.max_dropout_h:
            is_dropout[start:end] = rain_mm[start - 1] > MAX_TRUE_STOP_MM or not is_receding[end - 1]
    return is_dropout


def mask_rain_dips(rain_mm: Floats, is_receding: Bools) -> Bools:
    """Mask each hour that has a small fraction of the previous hour's heavy rain, outside a recession."""
    return np.asarray((RAIN_DIP_FACTOR * rain_mm + RAIN_DIP_MARGIN_MM < _shift(rain_mm, 1)) & ~is_receding)


def mask_recession(inflow_cms: Floats, limits: GaugeLimits) -> Bools:
    """Mask each inflow that is clearly below the highest of the last `RECESSION_WINDOW_H`."""
    offset_cms = inflow_cms + limits.inflow_offset_cms
    return np.asarray(offset_cms < RECESSION_FRACTION * _compute_recent_max(offset_cms, RECESSION_WINDOW_H))


def compute_recent_rain_mm_h(rain_mm: Floats) -> Floats:
    """Return the highest hourly rain that can still raise each hour's inflow; 0 where there is no reading."""
    return np.asarray(np.nan_to_num(_compute_recent_max(rain_mm, RUNOFF_LAG_H)))


def _compute_recent_max(values: Floats, window_h: int) -> Floats:
    """Return, for each hour, the highest of its value and those of the `window_h` hours before."""
    return np.asarray(np.fmax.reduce([_shift(values, lag_h) for lag_h in range(window_h + 1)]))


def _shift(values: Floats, hour_count: int) -> Floats:
    """Return, for each hour, the value `hour_count` hours earlier."""
    padding = np.full(abs(hour_count), np.nan)
    return np.concatenate([padding, values, padding])[len(padding) - hour_count :][: len(values)]


def _iter_equal_runs(values: Floats, min_length: int) -> Iterator[tuple[int, int]]:
    """Yield the start index and the exclusive end index of each run of at least `min_length` equal values."""
    starts = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    ends = np.append(starts[1:], len(values))
    is_long = ends - starts >= min_length
    yield from zip(starts[is_long].tolist(), ends[is_long].tolist(), strict=True)


def _iter_dry_runs(rain_mm: Floats, min_length: int) -> Iterator[tuple[int, int]]:
    return ((start, end) for start, end in _iter_equal_runs(rain_mm, min_length) if rain_mm[start] == 0)
