"""Parsing of delimited text with a header row. `csv` detects the separator, and Arrow parses the rows."""

import csv
import re

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from ...errors import InputError
from ...language import Message
from .files import build_unsupported_format_error
from .headers import BRACKETS, Vocabulary
from .report import ParseReport
from .table import (
    HEADER_SEARCH_ROWS,
    Table,
    build_cell_frame,
    build_table,
    find_header_row,
    list_parsed_positions,
    require_header,
    resolve_headers,
)

# In order of priority, for a header that contains several.
SEPARATORS = {
    "\t": Message("tabs"),
    ";": Message("semicolons"),
    ",": Message("commas"),
    "|": Message("bars"),
    " ": Message("spaces"),
}
MAX_HEAD_CHARACTERS = 100_000
_SAMPLE_ROWS = 3  # The rows below the header that are inspected to interpret it.
MAX_TEXT_CELLS = 40_000_000  # Counts only the columns that are used.
MAX_RAGGED_ROWS = 1_000_000
_PADDING = r"\t+(?=[,;|])|(?<=[,;|])\t+"
_COMMENT_MARK = r"^#+|^;(?=[^;]*\w\s+\w[^;]*$)"


def get_head_lines(text: str) -> list[str]:
    """Return the leading lines of `text` that are searched for the header."""
    return text[:MAX_HEAD_CHARACTERS].split("\n")[:HEADER_SEARCH_ROWS]


def parse_delimited_table(text: str, vocabulary: Vocabulary, report: ParseReport) -> Table:
    """Parse `text` into a `Table`, detecting its header row and separator."""
    if markup := re.match(r"(?i)\s*<[?!]?[a-z][^>]*>\s*<", text[:MAX_HEAD_CHARACTERS]):
        raise build_unsupported_format_error("HTML" if "html" in markup[0].lower() else "XML")
    head = get_head_lines(text)
    lines = [re.sub(_COMMENT_MARK, "", line) for line in head]
    header_row = find_header_row(
        [_split_header_candidate(line, head[index + 1 :][:5]) for index, line in enumerate(lines)], vocabulary
    )
    if "，" in lines[header_row] and "," not in lines[header_row]:
        return parse_delimited_table(text.replace("，", ","), vocabulary, report)
    separator = _detect_separator(lines[header_row], "".join(head[header_row + 1 :]))
    headers, *following_rows = _split_lines(lines[header_row:], separator)
    sample_rows = following_rows[:_SAMPLE_ROWS]
    skip_count = header_row + 1 + "".join(headers).count("\n")
    headers, roles = resolve_headers([header.strip() for header in headers], sample_rows, vocabulary)
    require_header(headers, roles)

    if separator == " ":
        text = _convert_spaces_to_tabs(
            text, has_split_times=any(len(row) > len(headers) for row in sample_rows)
        )
    positions = list_parsed_positions(headers, roles, vocabulary)
    cells = _parse_cells(text, separator.replace(" ", "\t"), headers, positions, skip_count, report)
    layout = Message(
        "separated by {separator}, header in row {row}", separator=SEPARATORS[separator], row=header_row + 1
    )
    report.add_fact(Message("Layout"), layout)
    return build_table(
        headers, roles, cells, title="\n".join(head[:header_row]), separator=separator, report=report
    )


def _split_header_candidate(line: str, following_lines: list[str]) -> list[str]:
    """Split `line` into column names. Return none for a title, whose word count matches no following line."""
    if len(names := re.split(r"[\t;,|，]", line)) > 1:
        return names
    tokens, *rows = _split_lines([line, *following_lines], " ")
    return tokens if any(len(row) - len(tokens) in (0, 1) for row in rows) else []


def _detect_separator(header: str, rows: str) -> str:
    """Detect the separator from `header`: titles, decimal commas and ragged rows mislead `csv.Sniffer`."""
    sniffer = csv.Sniffer()
    sniffer.preferred = [separator for separator in SEPARATORS if separator in rows] or list(SEPARATORS)
    names = re.sub(rf"{BRACKETS}|{_PADDING}", "", header[:1000])
    try:
        return sniffer.sniff(names, "".join(SEPARATORS)).delimiter
    except csv.Error:
        raise InputError(
            "The file has only one column. Give it a header row, with commas between the names."
        ) from None


def _split_lines(lines: list[str], separator: str) -> list[list[str]]:
    if separator == " ":  # A unit in brackets belongs to the name before it.
        return [re.sub(r"\s(?=[(\[])", "", " ".join(line.split())).split() for line in lines]
    text = _repair_quotes("\n".join(lines), separator)
    return list(csv.reader((line + "\n" for line in text.split("\n")), delimiter=separator))


def _convert_spaces_to_tabs(text: str, has_split_times: bool) -> str:
    """Replace runs of spaces with tabs, except within "2015-08-07 06:00", and empty the ";" comment lines."""
    text = re.sub(r"(?m)^\t|\t$|^\t?;.*", "", re.sub(r"[^\S\n]+", "\t", text))
    return re.sub(r"\t(\d\d?:\d\d)", r" \1", text) if has_split_times else text


def _repair_quotes(text: str, separator: str) -> str:
    """Remove spaces before quotes, and unmatched quotes, which would merge later rows into one cell."""
    if '"' not in text or not (' "' in text or any(line.count('"') % 2 for line in text.split("\n"))):
        return text
    cell_character = rf"[^{separator}\n]"
    return re.sub(rf'(?<!{cell_character}) *(?:("(?:[^"]|"")*+") *(?!{cell_character})|")', r"\1", text)


def _parse_cells(
    text: str, separator: str, headers: list[str], positions: list[int], skip_count: int, report: ParseReport
) -> pd.DataFrame:
    """Parse the columns at `positions`, indexed by row number, after the first `skip_count` lines."""
    size_error = InputError("The table has too many cells, or rows that are far too long. Split it.")
    names = list(map(str, range(len(headers))))
    ragged_rows: dict[int, list[str]] = {}

    def collect_ragged_row(row: arrow_csv.InvalidRow) -> str:
        ragged_rows[row.number] = next(csv.reader([row.text[:MAX_HEAD_CHARACTERS]], delimiter=separator))
        return "skip" if len(ragged_rows) <= MAX_RAGGED_ROWS else "error"

    line_count = text.count("\n")
    if not positions or line_count < skip_count:
        return build_cell_frame({}, positions)
    if line_count * len(positions) > MAX_TEXT_CELLS:
        raise size_error
    try:
        columns = arrow_csv.read_csv(
            pa.BufferReader(_repair_quotes(text, separator).encode(errors="replace")),
            arrow_csv.ReadOptions(column_names=names, skip_rows=skip_count, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values='"' in text,
                ignore_empty_lines=False,
                invalid_row_handler=collect_ragged_row,
            ),
            arrow_csv.ConvertOptions(
                include_columns=[names[position] for position in positions],
                column_types=dict.fromkeys(names, pa.large_string()),
            ),
        )
    except pa.ArrowInvalid:
        raise size_error from None
    row_numbers = pd.RangeIndex(skip_count + 1, skip_count + 1 + len(columns) + len(ragged_rows)).difference(
        list(ragged_rows)
    )
    cells = columns.to_pandas().set_axis(positions, axis=1).set_axis(row_numbers)
    if usable_rows := _filter_ragged_rows(ragged_rows, headers, report):
        return pd.concat([cells, build_cell_frame(usable_rows, positions)]).sort_index()
    return cells


def _filter_ragged_rows(
    ragged_rows: dict[int, list[str]], headers: list[str], report: ParseReport
) -> dict[int, list[str]]:
    """Return the `ragged_rows` that can be truncated or padded to `headers` without data loss."""
    rows = {
        row_number: row
        for row_number, row in ragged_rows.items()
        if "".join(row).strip() and not row[0].startswith(("#", "```"))
    }
    long_rows = {number for number, row in rows.items() if "".join(row[len(headers) :]).strip()}
    short_rows = [number for number, row in rows.items() if any(headers[len(row) :])]
    report.add_dropped_rows(
        Message("more cells than the header has. Put quotes around a value with the separator."), long_rows
    )
    report.add_repair(
        Message("fewer cells than the header has; the missing cells are read as blank."), short_rows
    )
    return {number: row for number, row in rows.items() if number not in long_rows}
