"""Limits on the extent of a workbook's sheets.

calamine allocates the full rectangle up to a sheet's last cell, so the stored extents are checked first.
"""

import re
import struct
from collections.abc import Iterable, Iterator

from ...errors import InputError
from .files import is_zip, iter_zip_members

MAX_WORKBOOK_CELLS = 20_000_000
# A workbook may span this many cells (about 100 MB), plus one for each byte of its content.
MAX_SPARSE_CELLS = 3_000_000
Extent = tuple[int, int]  # the last row and the last column, from 0

_XLSX_CELL = re.compile(rb'[<:]c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')
_ODS_TAG = re.compile(
    rb"<table:(?P<name>table|table-row|(?:covered-)?table-cell)(?P<attributes>(?:\s[^>]*)?)/?>"
)
_ODS_REPEAT = re.compile(rb"number-(?:rows|columns)-repeated=[\"'](\d{1,12})")
# The DIMENSIONS record of [MS-XLS] and BrtWsDim of [MS-XLSB]: the first and last row, then column.
_XLS_DIMENSIONS = re.compile(
    rb"\x00\x02\x0e\x00(..\x00\x00..[\x00\x01]\x00.\x00.[\x00\x01])\x00\x00", re.DOTALL
)
_XLSB_DIMENSIONS = re.compile(rb"\x94\x01\x10(.{16})", re.DOTALL)


def check_extents(extents: Iterable[Extent], max_cells: int = MAX_WORKBOOK_CELLS) -> None:
    """Raise `InputError` if the sheets with `extents` span over `max_cells` in total."""
    if sum((row + 1) * (column + 1) for row, column in extents) > max_cells:
        raise InputError(
            "The sheets span more than the limit of {limit:,} cells. Delete stray cells far from the "
            "table, or save it as CSV.",
            limit=max_cells,
        )


def check_stored_extents(data: bytes) -> None:
    """Raise `InputError` if the workbook `data` spans too many cells, or far more than its content fills."""
    extents, size_bytes = [], 0
    for name, content in iter_zip_members(data) if is_zip(data) else [("", data)]:
        extents += _scan_extents(name, content)
        size_bytes += len(content)
    check_extents(extents, min(MAX_WORKBOOK_CELLS, round(MAX_SPARSE_CELLS + size_bytes, -6)))


def _scan_extents(name: str, content: bytes) -> list[Extent]:
    """Return the extents of the sheets in the zip member `name`, or in an .xls file if `name` is empty."""
    if not name:  # The record gives the first unused row and column.
        bounds = (struct.unpack("<2I2H", match[1]) for match in _XLS_DIMENSIONS.finditer(content))
        return [(end_row - 1, end_column - 1) for _, end_row, _, end_column in bounds]
    if name == "content.xml":
        return list(_iter_ods_extents(content))
    if re.fullmatch(r"xl/worksheets/[^/]+\.bin", name):
        match = _XLSB_DIMENSIONS.search(content)
        return [struct.unpack("<4xI4xI", match[1])] if match else []
    return [_scan_xlsx_extent(content)] if name.startswith("xl/worksheets/") else []


def _scan_xlsx_extent(content: bytes) -> Extent:
    from xlsxwriter.utility import xl_cell_to_rowcol

    last_row, columns = 1, {b"A"}
    for cell in _XLSX_CELL.finditer(content):
        last_row = max(last_row, int(cell[2]))
        columns.add(cell[1])
    return last_row - 1, max(xl_cell_to_rowcol(f"{letters.decode()}1")[1] for letters in columns)


def _iter_ods_extents(content: bytes) -> Iterator[Extent]:
    """Yield each sheet's extent. Empty cells after the last value, which pad most sheets, do not count."""
    row_count = column_count = last_row = last_column = 0
    for tag in _ODS_TAG.finditer(content):
        repeat = _ODS_REPEAT.search(tag["attributes"])
        count = int(repeat[1]) if repeat else 1
        if tag["name"] == b"table":
            yield last_row, last_column
            row_count = last_row = last_column = 0
        elif tag["name"] == b"table-row":
            row_count, column_count = row_count + count, 0
        else:
            column_count += count
            if re.search(rb"value|formula", tag["attributes"]):
                last_row, last_column = row_count - 1, max(last_column, column_count - 1)
    yield last_row, last_column
