"""The time-gap test, which finds a row with a wrong date."""

import numpy as np

from ...arrays import DAY, HOUR, Times

MAX_GAP_H = 18  # assumed: under the day by which a mistyped date is off
MAX_GAP_STEPS = 6  # assumed: in a denser series, the limit is this many of its median steps
MIN_SERIES_LENGTH = 3  # the rows needed to find the step of a series


def find_misdated_times(times: Times, reached_time: np.datetime64) -> list[np.datetime64]:
    """Return those of the sorted, unique `times` of rows that appear to have a wrong date.

    A last row is misdated if a long gap separates it from both the previous row and `reached_time`, which
    other inputs show to have passed. So is a lone first or last row that a shift by whole days would move
    into a gap in the series. Two rows in sequence are accepted, because a feed may resume after an outage.
    """
    misdated_times = []
    while len(times) and times[-1] != reached_time:
        last, earlier = times[-1], times[:-1]
        if not (_is_after_gap(last, earlier, reached_time) or _fills_gap(last, earlier)):
            break
        misdated_times.append(last)
        times = earlier
    if len(times) and _fills_gap(times[0], times[1:]):
        misdated_times.append(times[0])
    return misdated_times


def _is_after_gap(time: np.datetime64, earlier: Times, reached_time: np.datetime64) -> bool:
    max_gap_h = min(MAX_GAP_H, MAX_GAP_STEPS * _compute_step_h(earlier))
    return bool((time - max([reached_time, *earlier[-1:]])) / HOUR > max_gap_h)


def _compute_step_h(times: Times) -> float:
    """Return the median step of `times`; infinite for too short a series."""
    return float(np.median(np.diff(times) / HOUR)) if len(times) >= MIN_SERIES_LENGTH else np.inf


def _fills_gap(time: np.datetime64, others: Times) -> bool:
    """Return whether `time` is apart from an hourly series, and whole days from an hour that it lacks."""
    if _compute_step_h(others) != 1 or abs(others - time).min() <= HOUR:
        return False
    missing_times = others[:-1][np.diff(others) == 2 * HOUR] + HOUR
    next_time = others[-1] + HOUR
    return bool(((np.append(missing_times, next_time) - time) % DAY == np.timedelta64(0)).any())
