"""Handling of stations and ensemble members stacked in rows (long format), and of duplicate times."""

import re
from dataclasses import replace

import pandas as pd

from ...errors import InputError
from ...language import Message
from ..tables.headers import normalize_header
from ..tables.options import MAX_CHOICES, AmbiguousInputError, format_option_name
from ..tables.report import ParseReport, quote_text
from ..tables.table import MAX_COLUMNS, Table, fill_blanks_forward
from .agencies import WRA_RESERVOIRS

_MEAN = r"(?i)\b(mean|average|avg)\b|平均"


def select_station(table: Table, station: str | None) -> Table:
    """Return the rows of `station`, which may be named in any station column.

    If `station` is `None`, return the rows of the catchment mean if there is exactly one; else all rows.
    """
    if station is None:  # A catchment mean takes priority over its gauges.
        names = table.get_column("group").unique() if "group" in table.roles else []
        means = [name for name in names if re.search(_MEAN, name)]
        return select_station(table, means[0]) if len(means) == 1 and len(names) > 1 else table
    if "group" not in table.roles:
        raise InputError(
            "No column names the stations. Choose it ({column}), or leave out {station}.",
            column=format_option_name("group_column"),
            station=format_option_name("station"),
        )
    for position in table.roles["group"]:
        names = fill_blanks_forward(table.cells[position])
        matches = [name for name in names.unique() if normalize_header(name) == normalize_header(station)]
        if matches:
            is_selected = names.isin(matches)
            message = Message(
                "{name}, of {count:,} in the file",
                name=_format_station(matches[0]),
                count=names.nunique(),
            )
            table.report.add_fact(Message("Station"), message)
            return replace(table, cells=table.cells[is_selected])
    raise build_station_error(
        Message("The file has no rows for {name}.", name=quote_text(_format_station(station))), names
    )


def build_station_error(question: Message, names: pd.Series) -> AmbiguousInputError:
    """Build the error that asks the user to select one of the stations in `names`."""
    choices = sorted(names.unique(), key=lambda name: name not in WRA_RESERVOIRS)[:MAX_CHOICES]
    return AmbiguousInputError(question, "station", {name: _format_station(name) for name in choices})


def find_series_names(table: Table, role: str, times: pd.Series) -> pd.Series:
    """Return each row's station or member (`role`), or blanks if no column distinguishes rows of equal time.

    Updates `table.roles[role]` to the columns used.
    """
    for position in table.roles.get(role, []):
        names = fill_blanks_forward(table.cells[position]).loc[times.index]
        is_row_counter = names.is_unique and len(names) > times.nunique() > 1
        has_common_times = names.groupby(times).nunique().max() > 1
        if has_common_times and not is_row_counter:
            if names.nunique() > MAX_COLUMNS:
                raise InputError(
                    "The file has over {limit:,} stations or members. Split it.", limit=MAX_COLUMNS
                )
            table.roles[role] = [position]
            return names
    table.roles.pop(role, None)
    coordinate_positions = table.roles.get("coordinate", [])
    if role == "group" and len(coordinate_positions) == 2:  # Each grid point counts as a station.
        first, second = (table.cells[position] for position in coordinate_positions)
        points = (first + ", " + second).loc[times.index]
        if 1 < points.groupby(times).nunique().max() == points.nunique() <= MAX_COLUMNS:
            table.roles[role] = coordinate_positions
            return points
    return pd.Series("", times.index, dtype="str")


def deduplicate_times(
    rows: pd.DataFrame, value_columns: list[str | int], report: ParseReport
) -> pd.DataFrame:
    """Sort `rows` by time, and reduce duplicate times to their last non-missing values."""
    keys = ["time", "start"] if "start" in rows else ["time"]
    if not rows["time"].is_monotonic_increasing:
        report.add_fact(Message("Layout"), Message("rows put in time order"))
    if (is_duplicate := rows.duplicated(keys)).any():
        _reject_frequent_conflicts(rows, keys, value_columns)
        report.add_repair(
            Message("repeats a time; the last value that is not missing is used."), rows.index[is_duplicate]
        )
        rows = rows.assign(row=rows.index).groupby(keys, as_index=False).last().set_index("row")
    return rows.sort_values(keys, ascending=[True, False][: len(keys)])


def _format_station(station: str) -> str:
    return f"{WRA_RESERVOIRS[station][0].title()} {station}" if station in WRA_RESERVOIRS else station


def _reject_frequent_conflicts(rows: pd.DataFrame, keys: list[str], value_columns: list[str | int]) -> None:
    """Raise `InputError` if rows with equal `keys` differ so often that they must be separate series.

    One conflict, or conflicts at a quarter of the times, are allowed if under half of the rows are repeats.
    """
    repeat_count = rows.duplicated(keys).sum()
    max_conflict_count = max(1, (len(rows) - repeat_count) / 4) if repeat_count < len(rows) / 2 else 0
    duplicates = rows[rows.duplicated(keys, keep=False)]
    is_conflicting = (duplicates.groupby(keys)[value_columns].transform("nunique") > 1).any(axis=1)
    conflict_times = duplicates["time"][is_conflicting]
    if conflict_times.nunique() > max_conflict_count:
        first_row, second_row = duplicates.index[duplicates["time"] == conflict_times.iloc[0]][:2]
        raise InputError(
            "Many times have several different readings, as in rows {first} and {second}. "
            "Give each row its hour, or choose the column that names the stations ({option}).",
            first=first_row,
            second=second_row,
            option=format_option_name("group_column"),
        )
