"""Accumulation periods of rain and volumes: inferring them from row times, and resampling rain to hours."""

import numpy as np
import pandas as pd

from ...arrays import DAY, HOUR, Bools, Floats, Times
from ...errors import InputError
from ...language import Message
from ...records.quality.limits import MAX_HOURLY_RAIN_MM
from ...times import TAIWAN_DISPLAY_ZONE
from ..tables.options import AmbiguousInputError, format_option_name
from ..tables.report import ParseReport
from .options import SINCE_PREVIOUS, TIME_MARKS, GaugeOptions

STANDARD_STEPS_H = (1, 3, 6, 12, 24)
MAX_PERIOD_H = 240
MIN_DAILY_STEP_H = 18  # Daily gauges are not always read at the same hour.
MAX_FORECAST_DAYS = 31
MIN_MONTHLY_STEP_H = 28 * 24
MAX_HOURLY_VALUES = 20_000_000
HOUR_SNAP_TOLERANCE = np.timedelta64(10, "m")
MIN_SNAPPED_STEP = np.timedelta64(45, "m")  # Sub-hourly readings are not rounded to the hour.
# Up to this fraction of the total may have an ambiguous period without raising an error.
MAX_AMBIGUOUS_RAIN_FRACTION = 0.1
# Far above any catchment mean measured in Taiwan.
MAX_DAILY_RAIN_MM = 1500


def compute_max_rain_mm(hours: Floats) -> Floats:
    """Return the maximum plausible rain in mm over each of `hours`, rounded to 1 mm.

    The limit is the power law through the hourly and daily limits: 150 * max(hours, 1) ** (ln 10 / ln 24).
    """
    exponent = np.log(MAX_DAILY_RAIN_MM / MAX_HOURLY_RAIN_MM) / np.log(24)
    return np.asarray(MAX_HOURLY_RAIN_MM * np.maximum(hours, 1) ** exponent).round()


def find_modal_step_h(times: Times) -> float:
    """Return the most frequent gap between `times` in hours, or NaN for a single time."""
    gaps, counts = np.unique(np.diff(np.unique(times)) / HOUR, return_counts=True)
    if len(times) > 3 and len(gaps) and gaps[0] >= MIN_MONTHLY_STEP_H:
        raise InputError(
            "The rows are a month or more apart. Give hourly or daily readings, "
            "or set the date order ({option}).",
            option=format_option_name("date_order"),
        )
    return float(gaps[counts.argmax()]) if len(gaps) else np.nan


def snap_to_hour(times: pd.Series) -> pd.Series:
    """Round times such as 23:59 or 00:51 to the hour, unless a non-routine time would become a duplicate."""
    times = times.dt.round("min")
    distinct = times.drop_duplicates().sort_values()
    if distinct.diff().median() < MIN_SNAPPED_STEP:
        return times
    hours = distinct.dt.round("h")
    is_routine = distinct.dt.minute == distinct.dt.minute.mode()[0]
    snapped = distinct[
        ((hours - distinct).abs() <= HOUR_SNAP_TOLERANCE) & (is_routine | ~hours.duplicated(keep=False))
    ]
    return times.mask(times.isin(snapped), times.dt.round("h"))


def infer_time_marks(timestamps: pd.DataFrame, options: GaugeOptions, has_rain: bool) -> str:
    """Return which bound of its period each time is. The default is "start" for dates, else "end"."""
    if "start" in timestamps:
        return "end"
    if options.time_marks:
        return options.time_marks
    times = np.unique(timestamps["time"])
    is_at_midnight = (timestamps["time_of_day_s"] == 0).all()
    if is_at_midnight and not timestamps["has_time_of_day"].any():
        return "start"
    if not (is_at_midnight or _is_taiwan_midnight_in_utc(timestamps)):
        return "end"
    if has_rain and 1 < len(times) <= MAX_FORECAST_DAYS:
        question = Message("The rows are daily, at midnight. That may be the start or the end of each day.")
        raise AmbiguousInputError(question, "time_marks", TIME_MARKS)
    return "start" if len(times) > 1 else "end"


def compute_row_bounds(
    rows: pd.DataFrame,
    amounts: pd.DataFrame,
    time_marks: str,
    options: GaugeOptions,
    report: ParseReport,
    *,
    period_h: float | None = None,
    is_running: bool = False,
) -> tuple[pd.Series, pd.Series]:
    """Return the start and end of the period over which each row's `amounts` accumulated.

    `rows` has the timestamps, sorted and unique. `period_h` is the length that the header gives, if any.
    """
    if "start" in rows:
        return rows["start"], rows["time"]
    hours: float | Floats | None = _parse_period_option_h(options) or period_h
    if hours is None and options.rain_period is None and not rows["has_time_of_day"].any():
        hours = 24
    if hours is None:
        # For start times, apply the same inference in reverse order.
        order = slice(None, None, 1 if time_marks == "end" else -1)
        gaps_h = np.diff(rows["time"].to_numpy())[order] / HOUR
        since_previous = is_running or options.rain_period == SINCE_PREVIOUS
        max_amounts = amounts.clip(lower=0).max(axis=1).iloc[order]
        hours = _infer_period_lengths_h(gaps_h, max_amounts, since_previous, report)[order]
    length = np.round(np.multiply(hours, 60)).astype("timedelta64[m]")
    if time_marks == "end":
        return rows["time"] - length, rows["time"]
    return rows["time"], rows["time"] + length


def _parse_period_option_h(options: GaugeOptions) -> float | None:
    """Return `options.rain_period` in hours, or `None` if it is unset or `SINCE_PREVIOUS`."""
    if options.rain_period in (None, SINCE_PREVIOUS):
        return None
    hours = pd.to_numeric(str(options.rain_period).removesuffix("h"), errors="coerce")
    if not 1 / 60 <= hours <= MAX_PERIOD_H:
        raise InputError(
            "Set {option} to a number of hours up to {limit}, or to 'previous'.",
            option=format_option_name("rain_period"),
            limit=MAX_PERIOD_H,
        )
    return float(hours)


def get_period_label(value: str) -> Message:
    """Return the display label for a `value` of the `rain_period` option."""
    if value == SINCE_PREVIOUS:
        return Message("all the time since the previous row")
    return Message("{hours} h", hours=value)


def _infer_period_lengths_h(
    gaps_h: Floats, amounts: pd.Series, since_previous: bool, report: ParseReport
) -> Floats:
    """Infer the hours that each row of `amounts` covers. `gaps_h[i]` is between rows `i` and `i + 1`.

    A row covers the preceding gap, unless rows are missing there. The first row takes the second's length.
    """
    if not len(gaps_h):
        if amounts.sum() > 0:
            question = Message("There is one row, so the period of its amount is unknown.")
            raise _build_period_error(question, [*STANDARD_STEPS_H, 48, 72, 96], since_previous=False)
        return np.ones(1)
    lengths = gaps_h if since_previous else _infer_steps_h(gaps_h, amounts.iloc[1:].fillna(0), report)
    if lengths.max() > MAX_PERIOD_H:
        lengths = np.where(lengths > MAX_PERIOD_H, min(lengths.min(), 24), lengths)
    return np.append(lengths[0], lengths)


def select_disjoint_periods(starts: Times, ends: Times) -> Bools:
    """Return a mask of non-overlapping periods, so that no rain counts twice. `ends` must be sorted."""
    is_selected = np.ones(len(ends), dtype=bool)
    if (starts[1:] >= ends[:-1]).all():
        return is_selected
    lengths = ends - starts
    # For moving sums, select the most frequent phase; in a tie, the phase of the last row.
    if (lengths == lengths[0]).all():
        phases, counts = np.unique((ends[-1] - ends) % lengths[0], return_counts=True)
        return np.asarray((ends[-1] - ends) % lengths[0] == phases[counts.argmax()])
    covered_until = starts.min() - DAY
    for row, (start, end) in enumerate(zip(starts, ends, strict=True)):
        is_selected[row] = start >= covered_until
        covered_until = end if is_selected[row] else covered_until
    return is_selected


def get_period_bounds(rain: pd.DataFrame) -> tuple[pd.DatetimeIndex, pd.DatetimeIndex]:
    """Return the `start` and `end` levels of the index of `rain`."""
    starts, ends = (pd.DatetimeIndex(rain.index.get_level_values(name)) for name in ("start", "end"))
    return starts, ends


def resample_rain_hourly(rain: pd.DataFrame) -> pd.DataFrame:
    """Convert mm by (`start`, `end`) to mm by hour ending, spreading each amount evenly over its period.

    An hour that consists of shorter periods is NaN if any of them is missing.
    """
    starts, ends = get_period_bounds(rain)
    first_ends = starts.floor("h") + HOUR
    hour_counts = np.asarray((ends.ceil("h") - first_ends) // HOUR + 1)
    if hour_counts.sum() * rain.shape[1] > MAX_HOURLY_VALUES:
        raise InputError("The rain covers too many hours. Check the dates, or split the file.")
    period_index = np.repeat(np.arange(len(rain)), hour_counts)
    hour_offsets = np.arange(len(period_index)) - np.repeat(np.cumsum(hour_counts) - hour_counts, hour_counts)
    hour_ends = first_ends.to_numpy()[period_index] + hour_offsets * HOUR
    start, end = starts.to_numpy()[period_index], ends.to_numpy()[period_index]
    overlap_h = (np.minimum(end, hour_ends) - np.maximum(start, hour_ends - HOUR)) / HOUR
    length_h = (end - start) / HOUR

    repeated_rows = rain.iloc[period_index].set_axis(pd.DatetimeIndex(hour_ends, name="time"))
    totals = repeated_rows.mul(overlap_h, axis=0).div(length_h, axis=0).groupby("time").sum()
    covered_h = repeated_rows.notna().mul(np.where(length_h < 1, overlap_h, 1), axis=0).groupby("time").sum()
    return totals.where(covered_h > 0.99)


def to_period_index(hourly_rain: pd.DataFrame) -> pd.DataFrame:
    """Reindex `hourly_rain` from hour ending to (`start`, `end`)."""
    return hourly_rain.set_axis(
        pd.MultiIndex.from_arrays([hourly_rain.index - HOUR, hourly_rain.index], names=["start", "end"])
    )


def concat_rain_columns(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate the columns of `frames`. If their periods overlap, resample them to hours first."""
    combined = pd.concat(frames, axis=1).sort_index()
    starts, ends = get_period_bounds(combined)
    if (starts[1:] >= ends[:-1]).all():
        return combined
    return pd.concat([to_period_index(resample_rain_hourly(frame)) for frame in frames], axis=1).sort_index()


def _is_taiwan_midnight_in_utc(timestamps: pd.DataFrame) -> bool:
    """Return whether all `timestamps` are at midnight in Taiwan, written as 16:00 UTC."""
    local_times = TAIWAN_DISPLAY_ZONE.to_local_times(np.unique(timestamps["time"])).astype("datetime64[s]")
    is_local_midnight = (local_times == local_times.astype("datetime64[D]")).all()
    return bool(is_local_midnight and (timestamps["time_of_day_s"] == 16 * 3600).all())


def _infer_steps_h(gaps_h: Floats, amounts: pd.Series, report: ParseReport) -> Floats:
    """Infer each row's step: the gap before it, or the adjacent regular step if rows are missing there."""
    gaps = pd.Series(gaps_h, amounts.index)
    if gaps.isin(STANDARD_STEPS_H).all() and gaps.is_monotonic_increasing and gaps.nunique() != 2:
        return gaps_h  # A constant step, or a forecast's increasing steps.
    if MIN_DAILY_STEP_H < gaps.min() < 2 * MIN_DAILY_STEP_H:
        return np.where(gaps_h < 2 * MIN_DAILY_STEP_H, gaps_h, 24)

    regular_steps = _find_regular_steps(gaps)
    previous_steps, next_steps = regular_steps.ffill(), regular_steps.bfill()
    adjacent_steps = next_steps.fillna(previous_steps).fillna(min(gaps.min(), 24))
    follows_missing_rows = regular_steps.isna() & (gaps > np.fmax(previous_steps, adjacent_steps))

    # A long gap may instead be a step if the step changes there, or if long gaps are frequent.
    may_be_step = (previous_steps != next_steps) & (gaps.isin(STANDARD_STEPS_H) | regular_steps.isna().all())
    is_ambiguous = follows_missing_rows & (may_be_step | (follows_missing_rows.mean() > 1 / 3))
    if amounts[is_ambiguous].sum() > MAX_AMBIGUOUS_RAIN_FRACTION * amounts.sum():
        row = amounts[is_ambiguous].idxmax()
        raise _build_gap_error(row, gaps[row], adjacent_steps[row])
    _reject_special_reports(gaps, amounts)

    message = Message(
        "rows are missing next to it, so those hours have no value. If it covers them, set {option} "
        "to 'previous'.",
        option=format_option_name("rain_period"),
    )
    report.add_repair(message, amounts.index[follows_missing_rows & (amounts > 0)])
    return np.asarray(np.where(follows_missing_rows, adjacent_steps, gaps))


def _compute_run_lengths(gaps: pd.Series) -> pd.Series:
    """Return, for each of `gaps`, the length of the run of equal values that contains it."""
    run_ids = (gaps != gaps.shift()).cumsum()
    return run_ids.map(run_ids.value_counts())


def _find_regular_steps(gaps: pd.Series) -> pd.Series:
    """Return `gaps` (hours) where they are a regular step, which is a repeated gap up to 24 h; else NaN."""
    run_lengths = _compute_run_lengths(gaps)
    steps = gaps.where((gaps <= 24) & ((run_lengths > 1) | (len(gaps) == 1)))
    is_sustained = (run_lengths > 3) & (gaps.isin(STANDARD_STEPS_H) | (run_lengths > len(gaps) / 20))
    sustained_steps = steps.where(is_sustained)
    # A short run of longer gaps within a sustained step indicates intermittent reporting.
    return steps.mask((steps > sustained_steps.ffill()) & (steps > sustained_steps.bfill()))


def _build_gap_error(row: int, gap_h: float, step_h: float) -> AmbiguousInputError:
    question = Message(
        "Row {row} is {gap:g} h from the adjacent row. "
        "Rows may be missing, or its amount may cover that time.",
        row=row,
        gap=gap_h,
    )
    return _build_period_error(question, [step_h], since_previous=bool(gap_h <= MAX_PERIOD_H))


def _reject_special_reports(gaps: pd.Series, amounts: pd.Series) -> None:
    """Raise `AmbiguousInputError` if an isolated row between two hourly rows has an amount.

    An airport's special report has the rain since the last hourly report, which the next one includes too.
    """
    minute = (gaps.cumsum() * 60).round() % 60
    is_mostly_hourly = (gaps == 1).mean() >= 1 / 3
    is_isolated = (minute != minute.mode()[0]) & (gaps < 1) & (_compute_run_lengths(gaps) < 3)
    if is_mostly_hourly and (is_special_report := is_isolated & (amounts > 0)).any():
        question = Message(
            "Row {row} lies between two hourly rows. Its amount may be included in the next row, "
            "or be added to it.",
            row=is_special_report.idxmax(),
        )
        raise _build_period_error(question, [1], since_previous=True)


def _build_period_error(question: Message, hours: list[float], since_previous: bool) -> AmbiguousInputError:
    values = [f"{period_h:g}" for period_h in hours] + [SINCE_PREVIOUS] * since_previous
    return AmbiguousInputError(question, "rain_period", {value: get_period_label(value) for value in values})
