"""Reading of text files and workbooks into tables: limits, malformed rows and unsupported formats."""

import io
import struct
import zipfile

import pytest
import xlsxwriter

from core.errors import InputError
from core.io.tables import delimited
from core.io.tables.headers import TIME_HEADER_PATTERNS, Vocabulary
from core.io.tables.options import TableOptions
from core.io.tables.reader import read_tables
from core.io.tables.report import ParseReport


def parse_table(content):
    data = content.encode() if isinstance(content, str) else content
    vocabulary = Vocabulary(TIME_HEADER_PATTERNS | {"a": ["a"]})
    return read_tables(data, vocabulary, TableOptions(), ParseReport())[0]


def build_workbook_with_stray_cell(row, column, sheet_count=1):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        for _ in range(sheet_count):
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["time", "2030-08-07"])
            sheet.write_column(0, 1, ["a", 5])
            sheet.write(row, column, "x")
    return data.getvalue()


def test_workbook_limit_allows_ten_hourly_years_of_27_columns():
    assert parse_table(build_workbook_with_stray_cell(87_660, 26)).get_column("a").tolist() == ["5"]


@pytest.mark.slow
@pytest.mark.parametrize(("row", "column", "sheet_count"), [(1_000_000, 16_000, 1), (100_000, 12, 20)])
def test_workbook_over_cell_limit_is_rejected(row, column, sheet_count):
    with pytest.raises(InputError, match="stray cells"):
        parse_table(build_workbook_with_stray_cell(row, column, sheet_count))


def test_oversized_and_excess_ragged_rows_are_rejected(monkeypatch):
    monkeypatch.setattr(delimited, "MAX_RAGGED_ROWS", 10)
    for body in ("," * 3_000_000, ",,,,\n" * 20):
        with pytest.raises(InputError, match="too many cells"):
            parse_table(f"time,a\n{body}")


def test_malformed_rows_do_not_affect_other_rows():
    table = parse_table('time,note,a\n1,"x, ""y""\nz",1\n2, "w",2,,\n3,"open,3\n4,x\n5,x,5,5\n6,"",6')
    assert table.get_column("a").tolist() == ["1", "2", "3", "", "6"]
    assert [(repair.rows, repair.dropped) for repair in table.report.repairs] == [((6,), True), ((5,), False)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"%PDF-1.7\n", "is PDF"),
        (b"GRIB\0\0\0\x02", "is GRIB"),
        (b"\x1f\x8b\x08\0", "is gzip"),
        ("<!DOCTYPE html>\n<html>a, b</html>", "is HTML"),
        ('<?xml version="1.0"?><rain>1, 2</rain>', "is XML"),
        ("2030-08-07 01:00,5\n2030-08-07 02:00,6", "no header row"),
    ],
)
def test_non_table_input_raises_specific_error(content, message):
    with pytest.raises(InputError, match=message):
        parse_table(content)


def test_date_column_with_blank_header_gets_time_role():
    table = parse_table(",a\n2030-08-07,5")
    assert (table.headers, table.get_column("time").tolist()) == (["column 1", "a"], ["2030-08-07"])


def build_zip(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as zip_file:
        for name, content in members.items():
            zip_file.writestr(name, content)
    return data.getvalue()


def build_ods_with_stray_cell(row, column):
    """Build a sheet with the columns "time" and "a", padded with empty cells as LibreOffice does."""
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    empty_cells = '<table:table-cell table:number-columns-repeated="{}"/>'.format
    rows = [
        (1, cell("time") + cell("a") + empty_cells(16_382)),
        (1, cell("2030-08-07") + cell(5)),
        (row - 2, empty_cells(16_384)),
        (1, empty_cells(column) + cell("x")),
        (1_048_575 - row, empty_cells(16_384)),
    ]
    sheet = "".join(
        f'<table:table-row table:number-rows-repeated="{count}">{cells}</table:table-row>'
        for count, cells in rows
    )
    table = f'<table:table table:name="a">{sheet}</table:table>'
    content = f"<office:document-content>{table}</office:document-content>"
    return build_zip(
        mimetype="application/vnd.oasis.opendocument.spreadsheet",
        **{"META-INF/manifest.xml": "<manifest:manifest/>", "content.xml": content},
    )


def build_xls_dimensions(row, column):
    """Build only the signature and the DIMENSIONS record of an .xls file."""
    return b"\xd0\xcf\x11\xe0" + struct.pack("<2H2I3H", 0x200, 14, 0, row + 1, 0, column + 1, 0)


def build_xlsb_dimensions(row, column):
    sheet = b"\x94\x01\x10" + struct.pack("<4I", 0, row, 0, column)
    return build_zip(**{"xl/workbook.bin": b"", "xl/worksheets/sheet1.bin": sheet})


@pytest.mark.parametrize(
    "build_workbook",
    [build_workbook_with_stray_cell, build_ods_with_stray_cell, build_xls_dimensions, build_xlsb_dimensions],
)
def test_small_workbook_with_far_stray_cell_is_rejected_before_it_is_loaded(build_workbook, monkeypatch):
    monkeypatch.setattr("python_calamine.CalamineWorkbook", None)
    with pytest.raises(InputError, match="stray cells"):
        parse_table(build_workbook(65_535, 255))


def test_ods_padding_and_near_stray_cell_are_ignored():
    assert parse_table(build_ods_with_stray_cell(1000, 20)).get_column("a").to_dict() == {2: "5"}


def test_workbook_table_below_and_right_of_origin_retains_row_numbers():
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(70, 2, ["time", "a"])
        sheet.write_row(72, 2, ["2030-08-07", 5])
    assert parse_table(data.getvalue()).get_column("a").to_dict() == {73: "5"}
