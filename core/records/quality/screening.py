"""The sequence of checks for every reading, whatever its source. docs/quality-control.md lists them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pandas as pd

from ...arrays import DAY, HOUR, Bools, Floats, Times
from ..site import GAUGE_COLUMNS, MARKED_BAD_COLUMNS
from . import series
from .balance import INFLOW, LEVEL, RELEASE, BalanceFilter, BalanceResult, Fault
from .flags import Check, Flag, ReadingKey, Screening
from .limits import GaugeLimits

RAIN = "rain_mm"
SCREENED_PERIOD = 15 * DAY  # up to now; no forecast uses an older reading
SUSPECT_WINDOW_H = 3  # assumed: an older suspect reading no longer affects the plan
MAX_STOPPED_H = 24  # assumed: a gauge that ended earlier is no longer expected
MAX_WRONG_FIRST_COUNT = 2  # assumed: the readings at the start of a series that later ones may overrule
NEARLY_EMPTY_FRACTION = 0.25  # assumed: of the storage at the full level


@dataclass
class _Grid:
    """The readings on consecutive hours, and their faults by (hour index, column).

    `values` starts as a copy of `raw`, and loses each reading that is rejected.
    """

    times: Times
    raw: dict[str, Floats]
    values: dict[str, Floats]
    confirmed: set[tuple[int, str]]
    faults: dict[tuple[int, str], Fault] = field(default_factory=dict)

    def add_faults(self, column: str, mask: Bools, check: Check, is_rejected: bool = True) -> None:
        """Record that the readings of `column` in `mask` fail `check`."""
        for index in np.flatnonzero(mask).tolist():
            self.add_fault((index, column), Fault(check, is_rejected))

    def add_fault(self, key: tuple[int, str], fault: Fault) -> None:
        """Record `fault`, unless its reading is missing, confirmed or already rejected."""
        index, column = key
        if key not in self.confirmed and not np.isnan(self.values[column][index]):
            self.faults[key] = fault
            if fault.is_rejected:
                self.values[column][index] = np.nan


def screen_readings(
    readings: pd.DataFrame,
    limits: GaugeLimits,
    now: np.datetime64,
    misdated_times: Collection[np.datetime64] = (),
    confirmed: Collection[ReadingKey] = (),
) -> Screening:
    """Check the `readings` of the `SCREENED_PERIOD` up to `now`. Later rows affect nothing.

    Args:
        readings: A table by UTC hour ending, with any of `GAUGE_COLUMNS` and `MARKED_BAD_COLUMNS`.
        limits: The limits of the reservoir.
        now: The last hour to check.
        misdated_times: The result of `find_misdated_times`. These rows are flagged even after `now`.
        confirmed: The readings that the user has confirmed. They pass every check.
    """
    is_misdated = np.isin(readings.index.to_numpy(), np.array(misdated_times, "datetime64[s]"))
    grid = _build_grid(readings[~is_misdated].loc[now - SCREENED_PERIOD : now], confirmed)
    _check_ranges(grid, limits)
    _check_first_level(grid, limits)
    grid.add_faults(INFLOW, series.mask_inflow_spikes(grid.values[INFLOW], limits), "spike")
    estimates = _check_balance(grid, limits)
    estimated = {column: np.full(len(grid.times), np.nan) for column in (INFLOW, RELEASE, LEVEL)}
    for (index, column), estimate in estimates.items():
        estimated[column][index] = estimate
    _check_rain(grid, np.fmax(grid.values[INFLOW], estimated[INFLOW]), limits)

    flags = chain(_list_flags(grid, estimates), _list_date_flags(readings[is_misdated]))
    del estimated[LEVEL]  # `Scenario` carries the level forward, since it also has the predicted inflow.
    return Screening(
        _build_table(grid.times, grid.values),
        _build_table(grid.times, estimated),
        tuple(sorted(flags, key=lambda flag: flag.key)),
        _find_stopped_gauges(grid),
        now,
    )


def mask_invalid_records(table: pd.DataFrame, limits: GaugeLimits) -> pd.DataFrame:
    """Return a mask like `table`, an hourly or daily record, of its impossible values and inflow spikes.

    The other checks are for live data, which has no later readings to compare with.
    """
    mask = pd.DataFrame(
        {column: table[column] > limits.get_range(column).high for column in (INFLOW, RELEASE)}
    )
    hourly_cms = table[INFLOW].mask(mask[INFLOW]).dropna().asfreq("h")
    mask.loc[hourly_cms.index[series.mask_inflow_spikes(hourly_cms.to_numpy(), limits)], INFLOW] = True
    return mask.reindex(columns=table.columns, fill_value=False)


def _build_grid(readings: pd.DataFrame, confirmed: Iterable[ReadingKey]) -> _Grid:
    """Put `readings` on consecutive hours, and reject those that their file marks as bad."""
    hourly = readings.dropna(how="all").asfreq("h")
    times = hourly.index.to_numpy().astype("datetime64[s]")
    unmarked, marked = (
        hourly.reindex(columns=columns).to_numpy(float).T
        for columns in (GAUGE_COLUMNS, list(MARKED_BAD_COLUMNS.values()))
    )
    raw = np.where(np.isnan(unmarked), marked, unmarked)
    grid = _Grid(
        times,
        dict(zip(GAUGE_COLUMNS, raw, strict=True)),
        dict(zip(GAUGE_COLUMNS, raw.copy(), strict=True)),
        {(int((time - times[0]) / HOUR), column) for time, column in confirmed if len(times)},
    )
    for column, values in zip(GAUGE_COLUMNS, unmarked, strict=True):
        grid.add_faults(column, np.isnan(values), "marked")
    return grid


def _check_ranges(grid: _Grid, limits: GaugeLimits) -> None:
    """Reject impossible values. A level of 0 with no other value in its row is a dropout of the whole row."""
    is_zero_row = (grid.values[LEVEL] == 0) & (np.nansum(list(grid.values.values()), axis=0) == 0)
    for column, values in grid.values.items():
        bounds = limits.get_range(column)
        grid.add_faults(column, is_zero_row, "dropout")
        grid.add_faults(column, (values < bounds.low) | (values > bounds.high), "range")


def _check_first_level(grid: _Grid, limits: GaugeLimits) -> None:
    """Reject a first level at which the reservoir is nearly empty, unless the next is low too.

    No earlier reading can check it, and it would close the gates.
    """
    pool, indices = limits.pool, np.flatnonzero(np.isfinite(grid.values[LEVEL]))[:2].tolist()
    if pool is None or not indices:
        return
    full_storage = pool.to_storage(pool.full_level_m)
    first, *following = (pool.to_storage(grid.values[LEVEL][index]) / full_storage for index in indices)
    if first < NEARLY_EMPTY_FRACTION and all(fraction > 2 * NEARLY_EMPTY_FRACTION for fraction in following):
        grid.add_fault((indices[0], LEVEL), Fault("unverified"))


def _check_balance(grid: _Grid, limits: GaugeLimits) -> dict[tuple[int, str], float]:
    """Apply `BalanceFilter`, and return its estimates.

    The filter trusts the first readings of each series. If later ones outvote them, it is run again without.
    """
    result = _run_filter(grid, limits)
    outvoted_keys = [key for name in (LEVEL, INFLOW, RELEASE) for key in _find_outvoted(grid, result, name)]
    if outvoted_keys:
        for key in outvoted_keys:
            grid.add_fault(key, Fault("spike"))
        result = _run_filter(grid, limits)
    for key, fault in result.faults.items():
        grid.add_fault(key, fault)
    return result.estimates


def _find_outvoted(grid: _Grid, result: BalanceResult, column: str) -> list[tuple[int, str]]:
    """Return the first readings of `column` if the next was rejected, but most others agree with it."""
    indices = np.flatnonzero(np.isfinite(grid.values[column]))[: 2 * MAX_WRONG_FIRST_COUNT + 1].tolist()
    values = grid.values[column][indices]
    for count, index in enumerate(indices[: MAX_WRONG_FIRST_COUNT + 1]):
        if count and result.faults.get((index, column)) in (Fault("rate"), Fault("balance")):
            agrees = abs(values - values[count]) < abs(values - values[count - 1])
            return [(first, column) for first in indices[:count]] if 2 * agrees.sum() > len(values) else []
    return []


def _run_filter(grid: _Grid, limits: GaugeLimits) -> BalanceResult:
    is_flat = series.mask_flat_inflow(grid.values[INFLOW], grid.values[RAIN], limits)
    recent_rain_mm_h = series.compute_recent_rain_mm_h(grid.values[RAIN])
    return BalanceFilter(grid.values, is_flat, recent_rain_mm_h, limits, grid.confirmed).run()


def _check_rain(grid: _Grid, inflow_cms: Floats, limits: GaugeLimits) -> None:
    """Check the rain against itself, and the rain and the screened `inflow_cms` against each other."""
    rain_mm = grid.values[RAIN].copy()
    is_dry_rise = series.mask_dry_rises(rain_mm, inflow_cms, limits)
    is_dead = series.mask_dead_rain(rain_mm, is_dry_rise)
    grid.add_faults(RAIN, is_dead, "dry_rise")
    grid.add_faults(INFLOW, is_dry_rise & ~is_dead, "dry_rise", is_rejected=False)
    is_receding = series.mask_recession(inflow_cms, limits)
    for grade in series.RAIN_GRADES:
        is_spike = series.mask_rain_spikes(rain_mm, inflow_cms, limits, grade)
        grid.add_faults(RAIN, is_spike, "spike", grade.is_rejected)
        is_dropout = series.mask_rain_dropouts(rain_mm, is_receding, grade)
        grid.add_faults(RAIN, is_dropout, "dropout", grade.is_rejected)
    grid.add_faults(RAIN, series.mask_rain_dips(rain_mm, is_receding), "rate", is_rejected=False)
    grid.add_faults(RAIN, series.mask_flat_rain(rain_mm), "flat", is_rejected=False)


def _list_flags(grid: _Grid, estimates: dict[tuple[int, str], float]) -> list[Flag]:
    """Return a flag for each rejected reading, and for each suspect among the newest of its column."""
    newest_indices = {
        column: np.flatnonzero(np.isfinite(values)).max(initial=0) for column, values in grid.values.items()
    }
    return [
        Flag(
            grid.times[index],
            column,
            float(grid.raw[column][index]),
            fault.check,
            fault.is_rejected,
            estimates.get((index, column)),
        )
        for (index, column), fault in grid.faults.items()
        if fault.is_rejected or index > newest_indices[column] - SUSPECT_WINDOW_H
    ]


def _find_stopped_gauges(grid: _Grid) -> dict[str, np.datetime64]:
    """Return the last hour of each hourly gauge that has ended while the rain or a flow goes on."""
    indices = {column: np.flatnonzero(np.isfinite(grid.raw[column])) for column in (RAIN, INFLOW, RELEASE)}
    newest_index = max(column_indices.max(initial=0) for column_indices in indices.values())
    return {
        column: grid.times[last_two[1]]
        for column, column_indices in indices.items()
        if len(last_two := column_indices[-2:]) == 2
        and last_two[0] + 1 == last_two[1]
        and 0 < newest_index - last_two[1] <= MAX_STOPPED_H
    }


def _list_date_flags(rows: pd.DataFrame) -> list[Flag]:
    return [
        Flag(time, column, value, "date")
        for column in rows.columns.intersection(GAUGE_COLUMNS)
        for time, value in zip(rows.index.to_numpy(), rows[column].tolist(), strict=True)
        if not np.isnan(value)
    ]


def _build_table(times: Times, columns: dict[str, Floats]) -> pd.DataFrame:
    """Return a table of `columns`, without the rows and columns that have no value."""
    filled = {name: values for name, values in columns.items() if np.isfinite(values).any()}
    return pd.DataFrame(filled, pd.DatetimeIndex(times, name="time")).dropna(how="all")
