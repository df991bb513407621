"""The layout of CMA and JMA best tracks: a header line that starts with 66666, then one line per fix."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ....arrays import HOUR, Times
from ....language import Message
from ...tables.dates import NOT_A_TIME, build_dates
from ...tables.numbers import MAX_MISSING_CODE
from ...tables.report import ParseReport, quote_text

# The second alternative matches a header with a corrupt 66666, whose fixes must not join the previous storm.
_HEADER_PATTERN = re.compile(r"\s*66666|\s*\S{1,6}(\s+\S+){5,8}\s+\d{8}\s*$")
_LINE_COUNT_PATTERN = re.compile(r"\s*66666\s+\S+\s+(\d{1,4})\s")


def has_blocks(first_lines: list[str], fix_pattern: re.Pattern[str]) -> bool:
    """Return whether `first_lines` contain a block header and a line that matches `fix_pattern`."""
    has_header = any(line.lstrip().startswith("66666") for line in first_lines)
    return has_header and any(map(fix_pattern.match, first_lines))


def parse_blocks(
    text: str, fix_pattern: re.Pattern[str], columns: Sequence[str], report: ParseReport
) -> tuple[dict[int, str], pd.DataFrame]:
    """Return the headers by row number, and a table of the numbers that `fix_pattern` captures as `columns`.

    The table's `storm` is the row number of each fix's header.
    """
    headers, row_numbers, storms, invalid_lines = {0: ""}, [], [], {}
    values: list[int] = []
    storm = 0
    for row_number, line in enumerate(text.split("\n"), 1):
        # Concatenating files that lack a final newline puts a header at the end of a fix line.
        line, header_marker, header_tail = line.rpartition("66666 ") if "66666 " in line else (line, "", "")
        if match := fix_pattern.match(line):
            row_numbers.append(row_number)
            storms.append(storm)
            values.extend(map(int, match.groups("0")))
        elif _HEADER_PATTERN.match(line):
            storm, headers[row_number] = row_number, line
        elif line.strip():
            invalid_lines[row_number] = line
        if header_marker:
            storm, headers[row_number] = row_number, header_marker + header_tail
    if invalid_lines:
        example = quote_text(next(iter(invalid_lines.values())))
        report.add_dropped_rows(
            Message("{line} is neither a header nor a complete fix. Correct or delete it.", line=example),
            invalid_lines,
        )
    table = np.array(values, dtype=np.float64).reshape(-1, len(columns))
    fixes = pd.DataFrame(np.where(table > MAX_MISSING_CODE, table, np.nan), row_numbers, list(columns))
    fixes[["lat", "lon"]] /= 10
    fixes["storm"] = storms
    # A header states its storm's line count, which distinguishes a truncated track from a complete one.
    line_counts = {
        row: int(match[1]) for row, line in headers.items() if (match := _LINE_COUNT_PATTERN.match(line))
    }
    is_complete = fixes.groupby("storm")["storm"].transform("size") >= fixes["storm"].map(line_counts)
    return headers, fixes.assign(is_complete=is_complete)


def report_missing_header(row: int, report: ParseReport) -> None:
    """Report that the storm header at `row` is missing or unreadable."""
    report.add_repair(Message("the storm's header is missing or unreadable, so it has no name."), [row or 1])


def parse_hourly_timestamps(timestamps: pd.Series, report: ParseReport) -> Times:
    """Convert numbers such as 2015080706, indexed by row, to UTC times. Invalid ones are reported and NaT."""
    values = timestamps.to_numpy(np.int64)
    dates = build_dates(values // 10**6, values // 10**4 % 100, values // 100 % 100)
    times = np.where(values % 100 <= 24, dates + values % 100 * HOUR, NOT_A_TIME)
    report.add_fact(Message("Time zone"), Message("UTC (fixed by the format)"))
    if len(invalid_timestamps := timestamps[np.isnat(times)]):
        reason = Message(
            "{timestamp:.0f} is not a time. Write it as year, month, day and hour.",
            timestamp=invalid_timestamps.iloc[0],
        )
        report.add_dropped_rows(reason, invalid_timestamps.index)
    return times
