"""Parsing of Excel and OpenDocument workbooks with calamine."""

import datetime as dt
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from ...errors import InputError
from .extents import check_extents, check_stored_extents
from .files import is_zip, open_zip
from .headers import Vocabulary
from .report import ParseReport, quote_list, quote_text
from .table import (
    HEADER_SEARCH_ROWS,
    MAX_COLUMNS,
    Table,
    build_table,
    find_header_row,
    list_parsed_positions,
    resolve_headers,
)


def is_workbook(data: bytes) -> bool:
    """Return whether `data` is an Excel or OpenDocument workbook."""
    if not is_zip(data):
        return data.startswith(b"\xd0\xcf\x11\xe0")
    with open_zip(data) as zip_file:
        return bool({"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(zip_file.namelist()))


def parse_workbook_tables(
    data: bytes, vocabulary: Vocabulary, sheet: str | None, report: ParseReport
) -> list[Table]:
    """Return a table for each non-empty sheet, or only for `sheet` if it is given."""
    from python_calamine import CalamineError, CalamineWorkbook

    check_stored_extents(data)
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            names = book.sheet_names
            selected_names = [name for name in names if sheet in (None, name)]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in selected_names]
    except (CalamineError, OSError, ValueError):
        raise InputError(
            "The workbook is damaged or has a password. Save it again as .xlsx or CSV."
        ) from None
    if sheet is not None and not sheets:
        raise InputError(
            "No sheet is called {name}. There are: {names}.", name=quote_text(sheet), names=quote_list(names)
        )
    check_extents([worksheet.end for worksheet in sheets if worksheet.end])
    tables = [
        _build_sheet_table(
            rows, worksheet.name, vocabulary, report.with_part(worksheet.name if len(names) > 1 else "")
        )
        for worksheet in sheets
        if worksheet.start and (rows := _select_filled_rows(worksheet.iter_rows(), worksheet.start[1]))
    ]
    if not tables:
        raise InputError("The workbook has no rows. Choose another sheet or file.")
    return tables


def _select_filled_rows(rows: Iterable[Sequence[object]], first_column: int) -> dict[int, list[object]]:
    """Return the non-blank `rows` by row number. They start at `first_column`, and are padded to column 0."""
    padding: list[object] = [""] * first_column
    return {number: [*padding, *row] for number, row in enumerate(rows, 1) if row.count("") < len(row)}


def _build_sheet_table(
    rows_by_number: dict[int, list[object]], name: str, vocabulary: Vocabulary, report: ParseReport
) -> Table:
    row_numbers, rows = list(rows_by_number), list(rows_by_number.values())
    head = [list(map(_format_cell, row[:MAX_COLUMNS])) for row in rows[:HEADER_SEARCH_ROWS]]
    header_row = find_header_row(head, vocabulary)
    headers, roles = resolve_headers(head[header_row], head[header_row + 1 :][:3], vocabulary)
    columns = {
        position: [row[position] for row in rows[header_row + 1 :]]
        for position in list_parsed_positions(headers, roles, vocabulary)
    }
    values = pd.DataFrame(columns, row_numbers[header_row + 1 :], dtype=object)
    title = "\n".join(" ".join(row) for row in head[:header_row])
    table = build_table(headers, roles, values.map(_format_cell).astype("str"), title=title, report=report)
    numbers = values.map(lambda value: value if type(value) in (int, float) else math.nan)
    return replace(table, sheet=name, numbers=numbers)


def _format_cell(value: object) -> str:
    """Format `value` as a spreadsheet displays it, for headers and times."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, dt.timedelta):
        return "{}:{:02}".format(*divmod(round(value.total_seconds() / 60), 60))
    return str(value).strip()
