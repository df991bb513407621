"""Parsing of numbers with locale-dependent separators and optional units."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
from babel.numbers import NumberFormatError, parse_decimal

from ...arrays import Floats
from ...errors import InputError
from ...language import Message
from .headers import MAX_HEADER_LENGTH
from .options import AmbiguousInputError
from .report import quote_text
from .table import Table

MISSING_VALUE_PATTERN = re.compile(r"[-–—/.*?x]*|#?n/?a|nan|null|none|missing|nd|缺[測测值]?|無(資料)?|无")
MAX_MISSING_CODE = -999
DECIMAL_MARKS = {".": Message("point: 1,234.5"), ",": Message("comma: 1.234,5")}
_LOCALE_BY_DECIMAL_MARK = {".": "en", ",": "de"}
DECIMAL_MARK_SAMPLE_SIZE = 25
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
_NUMBER = re.compile(
    r"(?P<before>\D*?)(?P<digits>[-+]?[.,]?\d[\d.,' ]*(e[-+]?\d{1,3})?)(?P<after>.*)", re.DOTALL
)
_ARC_MINUTES = re.compile(r"[°度]\s*(\d+(?:\.\d+)?)\s*['′分](?:\s*(\d+(?:\.\d+)?)\s*(?:\"|′′|''|秒))?")


@dataclass(frozen=True)
class Unit:
    """A unit. `pattern` matches it in a header or cell, and `factor` converts values to the internal unit."""

    pattern: str
    factor: float


def normalize_text(text: str) -> str:
    """Return `text` truncated to `MAX_HEADER_LENGTH`, NFKC-normalised, case-folded and stripped."""
    return unicodedata.normalize("NFKC", text[:MAX_HEADER_LENGTH]).casefold().replace("−", "-").strip()


def normalize_label(label: str) -> str:
    """Apply `normalize_text`, after separating the words of a camel-case `label`."""
    return normalize_text(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", label))


def find_unit(label: str, units: Mapping[str, Unit]) -> str | None:
    """Return the key of the first of `units` that occurs in `label` as a separate word, or `None`."""
    text = normalize_label(label)
    return next(
        (name for name, unit in units.items() if re.search(rf"(?<![a-z])({unit.pattern})(?![a-z])", text)),
        None,
    )


def resolve_unit(name: str, units: Mapping[str, Unit]) -> str:
    """Return the key in `units` that `name` refers to. Raises `InputError` if there is none."""
    if unit := name if name in units else find_unit(name, units):
        return unit
    raise build_unknown_unit_error(name, units)


def build_unknown_unit_error(name: str, valid_names: Iterable[str]) -> InputError:
    """Build the error for a unit `name` that is none of `valid_names`."""
    return InputError(
        "Unknown unit {unit}. Choose one of: {units}.", unit=quote_text(name), units=", ".join(valid_names)
    )


def parse_number_column(
    table: Table, position: int, units: Mapping[str, Unit], decimal: str | None = None
) -> tuple[Floats, Floats]:
    """Parse the column at `position` into values and per-cell unit factors, each NaN where absent or invalid.

    `decimal` is the decimal mark, or `None` to infer it. Values at or below `MAX_MISSING_CODE` are missing.
    """
    header = quote_text(table.headers[position])
    cells = table.cells[position]
    numeric_cells = (
        pd.Series(np.nan, cells.index) if table.numbers is None else table.numbers[position][cells.index]
    )
    codes, unique_values = pd.factorize(cells.where(numeric_cells.isna(), ""))
    cell_strings = unique_values.tolist()
    decimal_mark = decimal or _infer_decimal_mark(table, position, cell_strings)
    if decimal_mark not in DECIMAL_MARKS:
        raise InputError("The decimal mark is '.' or ','.")
    if decimal_mark == ",":
        table.report.add_fact(Message("Decimal mark"), DECIMAL_MARKS[decimal_mark])
    parsed = [parse_number(text, decimal_mark, units) for text in cell_strings]
    unreadable = np.array([number is None for number in parsed], dtype=bool)[codes]
    if unreadable.any():
        message = Message(
            "{text} in {header} is not a number, so it is missing. Write it like 23.5.",
            text=quote_text(cells[unreadable].iloc[0]),
            header=header,
        )
        table.report.add_repair(message, cells.index[unreadable])
    values, factors = np.array([number or (np.nan, np.nan) for number in parsed]).reshape(-1, 2)[codes].T
    values = np.where(numeric_cells.isna(), values, numeric_cells)
    is_missing_code = values <= MAX_MISSING_CODE
    table.report.add_repair(
        Message("a code such as -999 in {header} means missing.", header=header), cells.index[is_missing_code]
    )
    return np.where(is_missing_code, np.nan, values), factors


def parse_number(text: str, decimal_mark: str, units: Mapping[str, Unit]) -> tuple[float, float] | None:
    """Return the value and its unit's factor, each NaN if absent; or `None` if `text` is not a number."""
    if decimal_mark == "." and len(text) < 40 and _PLAIN_NUMBER.fullmatch(text):
        return float(text), math.nan
    text = normalize_text(text).removeprefix("'")
    if MISSING_VALUE_PATTERN.fullmatch(text):
        return math.nan, math.nan
    if not (parts := _NUMBER.fullmatch(text)):
        return None
    value = _parse_digits(parts["digits"], decimal_mark)
    if value is None:
        value = _parse_digits(parts["digits"], "," if decimal_mark == "." else ".")
    if value is None:
        return None
    suffix = parts["after"]
    if angle := _ARC_MINUTES.match(suffix):
        value += math.copysign(float(angle[1]) / 60 + float(angle[2] or 0) / 3600, value)
        suffix = suffix[angle.end() :]
    unit_text = re.sub(r"[\s°度]", "", parts["before"] + suffix).removesuffix(".")
    unit = next((unit for unit in units.values() if re.fullmatch(unit.pattern, unit_text)), None)
    if (unit_text and not unit) or not math.isfinite(value):
        return None
    return value, unit.factor if unit else math.nan


def _parse_digits(digits: str, decimal_mark: str) -> float | None:
    """Parse `digits`, or return `None` if their grouping is invalid for `decimal_mark`."""
    without_spaces = re.sub(r"(?<=\d)[' ](?=\d{3}\b)", "", digits).strip("+ ").rstrip(decimal_mark)
    with suppress(NumberFormatError, ArithmeticError):
        return float(parse_decimal(without_spaces, _LOCALE_BY_DECIMAL_MARK[decimal_mark], strict=True))
    return None


def _iter_decimal_candidates(cell_strings: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each number that has a point or a comma, with its valid decimal marks (both, for "1,002")."""
    for text in cell_strings:
        parts = _NUMBER.fullmatch(normalize_text(text))
        digits = parts["digits"].strip() if parts else ""
        if re.search("[.,]", digits):
            yield digits, [mark for mark in DECIMAL_MARKS if _parse_digits(digits, mark) is not None]


def _find_majority_decimal_mark(cell_strings: Iterable[str]) -> str | None:
    unambiguous_marks = (marks[0] for _, marks in _iter_decimal_candidates(cell_strings) if len(marks) == 1)
    marks = list(islice(unambiguous_marks, DECIMAL_MARK_SAMPLE_SIZE))
    return max(DECIMAL_MARKS, key=marks.count) if marks else None


def _infer_decimal_mark(table: Table, position: int, cell_strings: list[str]) -> str:
    """Infer the decimal mark from `cell_strings`, then the other columns, then the file's separator."""
    if decimal_mark := _find_majority_decimal_mark(cell_strings):
        return decimal_mark
    ambiguous_number = next(
        (digits for digits, marks in _iter_decimal_candidates(cell_strings) if marks), None
    )
    if ambiguous_number is None:
        return "."
    sample_cells = table.cells.head(500).to_numpy().ravel()
    if decimal_mark := _find_majority_decimal_mark(
        text for text in sample_cells if not re.search(r"\d[-/.:]\d+[-/.: ]\d", text)
    ):
        return decimal_mark
    if table.separator in ("", ",") or (table.separator != ";" and "." in ambiguous_number):
        return "."
    has_number = table.cells[position].map(normalize_text).str.contains(ambiguous_number, regex=False)
    question = Message(
        "Row {row}: {text} in {header} may have decimals or thousands.",
        row=table.cells.index[has_number][0],
        text=quote_text(ambiguous_number),
        header=quote_text(table.headers[position]),
    )
    raise AmbiguousInputError(question, "decimal", DECIMAL_MARKS)
