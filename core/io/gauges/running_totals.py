"""Detection and differencing of running rain totals, which may reset, dip or spike."""

from bisect import bisect_right

import numpy as np
import pandas as pd

from ...arrays import HOUR, Bools, Floats
from ...language import Message
from ..tables.options import AmbiguousInputError
from ..tables.report import ParseReport, quote_text
from .options import RAIN_KINDS
from .periods import compute_max_rain_mm
from .rain_columns import RainColumn

ROUNDING_TOLERANCE_MM = 0.15  # A decrease up to this size is neither a reset nor a fault.
# Rain days start at midnight, 08:00 or 09:00 in Taiwan.
_DAY_STARTS_UTC_H = (16, 0, 1)
# A drop is a dip or the end of a spike, not a reset, if a single increase offsets this fraction of it.
MIN_OFFSET_FRACTION = 0.75
MIN_RETURN_FRACTION = 0.9  # of the total before a dip, which the total after it must reach
MAX_DIP_H, MAX_SPIKE_ROWS = 24, 3
# The total after a reset is one row's rain, so it is at most this multiple of the largest increase.
MAX_RESET_RATIO = 2
MIN_INCREASES_PER_DAY, MIN_INCREASES_PER_FAULT = 3, 8
# Limits for hourly amounts that rise. In 15 years of catchment means at Shihmen and Feitsui, the longest rise
# has 12 increases, the highest ends at 51 mm, and the largest value in three consecutive rows is 2.6 mm.
MAX_RISE_LENGTH, MAX_RISE_MM, MAX_PLATEAU_MM = 13, 60, 5


def has_running_total_pattern(values: pd.Series, lengths_h: pd.Series) -> bool:
    """Return whether `values`, indexed by time, increase repeatedly, and decrease rarely or once a day."""
    is_valid = values.notna().to_numpy()
    values, lengths_h = values[is_valid], lengths_h[is_valid]
    increase_count = ((values.diff() > 0) & (lengths_h.diff() == 0).to_numpy()).sum()
    decreases = _flag_decreases(values)
    if not decreases.any():
        return bool(
            increase_count >= 3 or (increase_count == 2 and (len(values) > 3 or lengths_h.max() <= 1))
        )
    if lengths_h.max() >= 24:
        return False
    reset_hour = _find_reset_hour(values, decreases)
    is_daily = reset_hour is not None and _flag_day_starts(values, reset_hour)[decreases].all()
    if is_daily:
        return bool(increase_count >= decreases.sum() * MIN_INCREASES_PER_DAY)
    # Small decreases count too: smooth, modelled rain falls in as many small steps as it rises.
    return bool(increase_count >= (values.diff() < 0).sum() * MIN_INCREASES_PER_FAULT)


def is_implausible_rise(values: pd.Series) -> bool:
    """Return whether rising `values` in mm exceed a limit for hourly amounts, such as `MAX_RISE_LENGTH`."""
    values = values.dropna()
    changes = values.diff()
    rise_ids = _flag_decreases(values).cumsum()
    rise_lengths = (changes > ROUNDING_TOLERANCE_MM).groupby(rise_ids).sum()
    is_plateau = (changes == 0) & (changes.shift() == 0)
    return bool(
        rise_lengths.max() > MAX_RISE_LENGTH
        or (values[changes >= 0] > MAX_RISE_MM).sum() > min(rise_ids[-1], 1)
        or values[is_plateau].max() > MAX_PLATEAU_MM
    )


def build_rain_kind_error(label: str, kinds: tuple[str, ...] = tuple(RAIN_KINDS)) -> AmbiguousInputError:
    """Build the error that asks the user for the `rain_kind` of the column `label`."""
    if "amount" in kinds:
        question = Message(
            "{header} may be a running total, or the rain of each period.", header=quote_text(label)
        )
    else:
        question = Message(
            "{header} is a running total. It is not clear when the rain of its first row fell.",
            header=quote_text(label),
        )
    return AmbiguousInputError(question, "rain_kind", {kind: RAIN_KINDS[kind] for kind in kinds})


def difference_totals(
    totals: pd.Series, rows: pd.Index, column: RainColumn, kind: str | None, report: ParseReport
) -> pd.Series:
    """Convert running `totals` in mm, indexed by time, to the rain since the previous row.

    The totals are split at their resets. Within each part, dips and spikes are discarded, and the increase
    across missing or discarded rows is spread over their time. `rows` has the row numbers for `report`, and
    `kind` is the `rain_kind` option.
    """
    valid_totals = _remove_impossible_spikes(totals.dropna())
    if valid_totals.empty:
        return totals
    is_dip, is_reset, is_daily_reset, reset_hour = _classify_drops(valid_totals, column)
    fault_count = (_flag_decreases(valid_totals) & ~is_daily_reset).sum()
    if kind is None and fault_count > max(1, (valid_totals.diff() > 0).sum() / 4):
        raise build_rain_kind_error(column.label)
    if reset_hour is not None:
        report.add_fact(Message("Rain"), Message("the total resets at {hour:02}:00 UTC", hour=reset_hour))

    is_consistent = _select_consistent_totals(valid_totals.to_numpy(), is_reset, is_dip)
    consistent_totals = valid_totals[is_consistent].reindex(totals.index)
    amounts = _compute_increases(consistent_totals, totals.index.isin(valid_totals.index[is_reset]))

    # An unscheduled reset may instead be a gauge that dropped out, in which case its total is not new rain.
    is_unconfirmed = is_reset & ~is_daily_reset & (valid_totals > 0).to_numpy()
    if reset_hour is None and not column.resets_daily:
        is_unconfirmed[:-1] &= ~_flag_possible_amounts(valid_totals)[:-1]
    is_unknown = totals.index.isin(valid_totals.index[is_unconfirmed])
    # The rain between the last total and a reset is unknown if rows are blank there.
    is_unknown |= totals.index.isin(valid_totals.index[is_reset]) & totals.shift().isna().to_numpy()
    amounts = amounts.mask(is_unknown)

    is_discarded = (totals.notna() & consistent_totals.isna()).to_numpy()
    _report_faults(totals, rows, is_discarded, totals.index.isin(valid_totals.index[is_unconfirmed]), report)
    first_totals = consistent_totals.dropna()
    if _is_first_total_an_amount(first_totals, amounts, reset_hour, kind, column.label):
        amounts[first_totals.index[0]] = first_totals.iloc[0]
    return amounts


def _flag_decreases(totals: pd.Series) -> Bools:
    return np.asarray(totals.diff() < -ROUNDING_TOLERANCE_MM)


def _flag_drops(totals: pd.Series) -> Bools:
    """Flag the `totals` below half of the previous one."""
    return np.asarray(_flag_decreases(totals) & (totals < totals.shift() / 2))


def _flag_possible_amounts(totals: pd.Series) -> Bools:
    """Flag the `totals` that are small enough to be the rain of one row."""
    return np.asarray(totals <= MAX_RESET_RATIO * totals.diff().max())


def _remove_impossible_spikes(totals: pd.Series) -> pd.Series:
    """Remove impossible increases that the next row reverts, so that they set no scale for the others."""
    hours = (totals.index.diff() / HOUR).to_numpy()
    return totals[~((totals.diff() > compute_max_rain_mm(hours)) & (totals.shift(-1) < totals))]


def _classify_drops(totals: pd.Series, column: RainColumn) -> tuple[Bools, Bools, Bools, int | None]:
    """Return masks of the dips, resets and daily resets in `totals`, and the UTC hour of the daily ones."""
    no_rows = np.zeros(len(totals), dtype=bool)
    is_dip, is_reset = _flag_dips_and_resets(totals, no_rows, is_daily=False)
    reset_hour = None if column.resets_at_midnight else _find_reset_hour(totals, is_reset)
    if reset_hour is None and not column.resets_daily:
        return is_dip, is_reset, no_rows, None
    reset_hour = _DAY_STARTS_UTC_H[0] if reset_hour is None else reset_hour
    # After a nearly dry day, the first total of the new day can exceed the previous total.
    has_changed = (totals.diff() > 0).to_numpy() | _flag_decreases(totals)
    is_daily_reset = _flag_day_starts(totals, reset_hour) & (
        _flag_drops(totals) | (has_changed & _flag_possible_amounts(totals))
    )
    is_dip, is_reset = _flag_dips_and_resets(totals, is_daily_reset, is_daily=True)
    return is_dip, is_reset, is_daily_reset, reset_hour if is_daily_reset.any() else None


def _flag_dips_and_resets(totals: pd.Series, is_daily_reset: Bools, is_daily: bool) -> tuple[Bools, Bools]:
    """Return masks of the rows in a dip, and of the resets, which include `is_daily_reset`.

    A decrease starts a dip if one later increase offsets it, and ends a spike if it reverts one recent
    increase. Any other drop is a reset. Unless `is_daily`, a spike from 0 is read as a shower and a reset.
    """
    values, times = totals.to_numpy(), totals.index.to_numpy()
    increases, day_ids = np.diff(values, prepend=values[0]), is_daily_reset.cumsum()
    is_dip, is_reset = np.zeros(len(values), dtype=bool), is_daily_reset.copy()
    is_drop = _flag_drops(totals)
    # After a reset at midnight, any heavy hour of the new day would resemble the end of a long dip.
    may_be_long_dip = is_drop & ~_flag_day_starts(totals, _DAY_STARTS_UTC_H[0])
    for index in np.flatnonzero(_flag_decreases(totals) & ~is_daily_reset).tolist():
        if is_dip[index]:
            continue
        end = np.searchsorted(times, times[index] + MAX_DIP_H * HOUR, "right")
        end = end if may_be_long_dip[index] else min(end, index + 1 + MAX_SPIKE_ROWS)
        nearby = np.arange(max(index - MAX_SPIKE_ROWS, 1), end)
        is_offset = increases[nearby] >= -MIN_OFFSET_FRACTION * increases[index]
        jumps = nearby[
            is_offset & (day_ids[nearby - 1] == day_ids[index]) & (day_ids[nearby] == day_ids[index])
        ]
        bases, returns = values[jumps[jumps < index] - 1], jumps[jumps > index]
        if ((bases <= values[index]) & (bases > 0)).any():
            continue
        returns = returns[values[returns] >= MIN_RETURN_FRACTION * values[index - 1]]
        max_dip_mm = values[index - 1] / 2 if is_drop[index] else values[index - 1]
        if len(returns) and values[index : returns[0]].max() < max_dip_mm:
            is_dip[index : returns[0]] = True
        elif is_drop[index]:
            is_reset[index] = not (is_daily and (bases == 0).any())
    return is_dip, is_reset


def _flag_day_starts(totals: pd.Series, start_hour: int) -> Bools:
    """Flag the first row of each day that starts at `start_hour` UTC.

    A row at exactly that hour may end the old day or start the new one. The drop next to it decides, or else
    the majority of such rows.
    """
    times = pd.DatetimeIndex(totals.index - start_hour * HOUR)
    days, drops = times.ceil("D"), _flag_drops(totals)
    is_on_boundary = times == days
    ends_day = is_on_boundary & np.append(drops[1:], False)
    starts_day = is_on_boundary & drops & ~ends_day
    if starts_day.sum() > ends_day.sum():
        starts_day = is_on_boundary & ~ends_day
    day_numbers = days.to_numpy("datetime64[D]").astype(np.int64) + starts_day
    return np.asarray(np.diff(day_numbers, prepend=day_numbers[0]) > 0)


def _find_reset_hour(totals: pd.Series, is_reset: Bools) -> int | None:
    """Return the UTC hour of the day start that explains the most of `is_reset`; `None` unless over half."""
    best_hour, best_count = None, is_reset.sum() / 2
    is_carried_over = ((totals.diff() >= 0) & (totals.shift() > 0)).to_numpy()
    for hour in dict.fromkeys([*_DAY_STARTS_UTC_H, *range(24)]) if is_reset.any() else ():
        day_starts = _flag_day_starts(totals, hour)
        reset_count = (day_starts & is_reset).sum()
        # A total that resets daily drops after most wet days. One that resets per storm does not.
        is_daily = (day_starts & is_carried_over).sum() <= reset_count
        if is_daily and reset_count > best_count and (reset_count > 1 or hour in _DAY_STARTS_UTC_H):
            best_hour, best_count = hour, reset_count
    return best_hour


def _select_consistent_totals(totals: Floats, is_reset: Bools, is_dip: Bools) -> Bools:
    """Return a mask of the most `totals` that do not decrease between resets.

    A total that directly follows a dip is itself doubtful, so it is selected only if it fits the others.
    """
    is_decrease = np.diff(totals, prepend=totals[0]) < -ROUNDING_TOLERANCE_MM
    follows_dip = np.append(False, is_dip[:-1]) & ~is_reset
    is_selected = ~is_dip
    for part in np.split(np.arange(len(totals)), np.flatnonzero(is_reset)):
        if is_decrease[part[1:]].any():
            candidates = part[~(is_dip | follows_dip)[part]]
            anchors = candidates[_find_longest_nondecreasing(totals[candidates])]
            bounds = np.concatenate([[-np.inf], totals[anchors], [np.inf]])
            lower, upper = (bounds[np.searchsorted(anchors, part, "right") + offset] for offset in (0, 1))
            is_selected[part] &= (
                np.abs(totals[part].clip(lower, upper) - totals[part]) <= ROUNDING_TOLERANCE_MM
            )
    return is_selected


def _find_longest_nondecreasing(values: Floats) -> list[int]:
    """Return the indices of a longest non-decreasing subsequence of `values`; in a tie, the later values."""
    tail_values: list[float] = []
    lengths = []  # of the longest subsequence that ends at each value
    for value in values:
        position = bisect_right(tail_values, value)
        tail_values[position : position + 1] = [value]
        lengths.append(position + 1)
    indices: list[int] = []
    for index in reversed(range(len(values))):
        if lengths[index] == len(tail_values) - len(indices):
            indices.append(index)
    return indices[::-1]


def _compute_increases(totals: pd.Series, is_reset: Bools) -> pd.Series:
    """Return the increase of `totals` at each row, interpolating NaN in time. A reset starts from 0.

    The increase is NaN up to the first total, and between the last total of a part and the next reset.
    """
    part_ids = is_reset.cumsum()
    levels = totals.groupby(part_ids).cummax()
    has_ended = levels.groupby(part_ids).bfill().isna()
    part_totals = levels.groupby(part_ids).max().fillna(0)
    levels += (part_totals.cumsum() - part_totals).to_numpy()[part_ids]
    levels = levels.mask(has_ended, part_totals.cumsum().to_numpy()[part_ids])
    return levels.interpolate("time", limit_area="inside").diff().round(9).mask(has_ended)


def _report_faults(
    totals: pd.Series, rows: pd.Index, is_discarded: Bools, is_unconfirmed: Bools, report: ParseReport
) -> None:
    if is_discarded.any():
        message = Message(
            "the running total dips or spikes, as to {rain:,.1f} mm. The adjacent totals are used instead.",
            rain=totals[is_discarded].iloc[0],
        )
        report.add_repair(message, rows[is_discarded])
    if is_unconfirmed.any():
        message = Message(
            "the running total falls to {rain:,.1f} mm, by a reset or a fault, so the row has no rain value.",
            rain=totals[is_unconfirmed].iloc[0],
        )
        report.add_repair(message, rows[is_unconfirmed])


def _is_first_total_an_amount(
    totals: pd.Series, amounts: pd.Series, reset_hour: int | None, kind: str | None, label: str
) -> bool:
    """Return whether the accumulation began one step before the first row."""
    if kind is not None or len(totals) == 1:
        return kind == "running"
    if reset_hour is not None:
        period_start = totals.index[0] - (totals.index[1] - totals.index[0])
        return bool(period_start.hour == reset_hour)
    if totals.iloc[0] > MAX_RESET_RATIO * amounts.max():
        raise build_rain_kind_error(label, ("running", "counter"))
    return bool(totals.iloc[0] > 0)
