import numpy as np
import pytest

from core.errors import InputError
from core.io.tables.headers import Vocabulary
from core.io.tables.numbers import parse_number_column
from core.io.tables.options import TableOptions
from core.io.tables.reader import read_tables
from core.io.tables.report import ParseReport


def parse_cells(*cells, adjacent_cell="1", separator=";", decimal=None):
    text = "\n".join([f"a{separator}b", *(f'"{cell}"{separator}"{adjacent_cell}"' for cell in cells)])
    report = ParseReport()
    (table,) = read_tables(text.encode(), Vocabulary({"a": ["a"], "b": ["b"]}), TableOptions(), report)
    return parse_number_column(table, 0, {}, decimal)[0].tolist(), "\n".join(report.format_lines())


@pytest.mark.parametrize(
    "text", ["1234.5", "1234,5", "1,234.5", "1.234,5", "1\u00a0234,5", "1'234.5", "+1.2345E3", "１２３４．５"]
)
def test_number_formats_parse_to_same_value(text):
    assert parse_cells(text)[0] == [1234.5]


def test_signs_and_arc_minutes_are_parsed():
    assert parse_cells("−3.5", "23°30'", "-0°30′", ".5")[0] == [-3.5, 23.5, -0.5, 0.5]


def test_ambiguous_decimal_mark_is_inferred_from_file():
    assert parse_cells("1,002", "0,5")[0] == [1.002, 0.5]
    assert parse_cells("1,002", "0.5")[0] == [1002, 0.5]
    assert parse_cells("1.002", adjacent_cell="20,5")[0] == [1002]
    assert parse_cells("1,002", separator=",")[0] == [1002]
    with pytest.raises(InputError, match=r"Row 3: '1,002' in 'a' may have decimals or thousands"):
        parse_cells("5", "1,002")
    assert parse_cells("1,002", decimal=",")[0] == [1.002]


@pytest.mark.parametrize("text", ["", "--", "NA", "#N/A", "nan", "-999", "-9999", "-999999", "-999.9"])
def test_missing_value_markers_parse_to_nan(text):
    values, report = parse_cells("1", text)
    assert np.isnan(values[1])
    assert "not a number" not in report


@pytest.mark.parametrize("text", ["inf", "1e999", "about 5", "1.2.3", "12 34", "#DIV/0!", "5 furlongs"])
def test_invalid_numbers_parse_to_nan_and_are_reported(text):
    values, report = parse_cells("1", text)
    assert np.isnan(values[1])
    assert f"row 3: '{text}' in 'a' is not a number" in report
