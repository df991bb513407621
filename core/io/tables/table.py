"""The `Table` of text cells, and detection of its header row."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from ...errors import InputError
from ...language import Message
from .headers import Vocabulary
from .report import ParseReport, quote_list

HEADER_SEARCH_ROWS = 60
MAX_COLUMNS = 1000
DATE_PATTERN = r"\d[-/.年]\d+[-/.月]\d"
_TIME_ROLES = {"time", "date", "day", "hour", "start", "end", "issue"}
# A number, position, year or time of day; but not a unit such as 10000 m3 or UTC+08:00.
_VALUE_PATTERN = re.compile(r"^[-+−]?\d[\d\W]*[NSEW]?$|(19|20)\d\d|(?<![-+\d])\d\d?:\d\d|\d+\D\d+\D\d")


@dataclass(frozen=True)
class Table:
    """The stripped text of the columns that have a role.

    `cells` is indexed by row number and column position.
    """

    headers: list[str]
    roles: dict[str, list[int]]
    cells: pd.DataFrame
    report: ParseReport
    units: dict[int, str] = field(default_factory=dict)  # from a row of units below the header
    title: str = ""  # the text above the header
    separator: str = ""  # empty in a workbook
    sheet: str = ""
    numbers: pd.DataFrame | None = None  # a workbook's numeric cells, indexed like `cells`
    other_cells: pd.DataFrame = field(default_factory=pd.DataFrame)  # see `Vocabulary.reads_all_columns`

    def get_column(self, role: str) -> pd.Series:
        """Return the cells of the first column that has `role`."""
        return self.cells[self.roles[role][0]]

    def get_label(self, position: int) -> str:
        """Return the header at `position`, with its unit appended if the table has a row of units."""
        unit = self.units.get(position)
        return f"{self.headers[position]} ({unit})" if unit else self.headers[position]

    def report_unused_columns(self, roles: Iterable[str]) -> None:
        """Report the columns with none of `roles`, so that no unrecognised header is ignored silently."""
        used = {position for role in roles for position in self.roles.get(role, [])}
        if unused_headers := quote_list(
            header for position, header in enumerate(self.headers) if position not in used
        ):
            self.report.add_fact(Message("Not used"), unused_headers)


def find_header_row(rows: Sequence[Sequence[str]], vocabulary: Vocabulary) -> int:
    """Return the index of the header in `rows`.

    Rows are ranked by having a time role and another role, then by role count, then by word count.
    """

    def score_row(row: Sequence[str]) -> tuple[bool, int, int]:
        filled_cells = list(filter(None, row)) if len(row) <= MAX_COLUMNS else []
        word_count = sum(bool(re.match(r"\W*[^\W\d]|\d+\W?[^\W\d]{2}", cell)) for cell in filled_cells)
        roles = vocabulary.match_roles(row) if word_count > max(1, len(filled_cells) / 3) else {}
        return len(roles) > 1 and not _TIME_ROLES.isdisjoint(roles), len(roles), word_count

    return rows.index(max(rows, key=score_row))


def resolve_headers(
    headers: list[str], following_rows: Sequence[Sequence[str]], vocabulary: Vocabulary
) -> tuple[list[str], dict[str, list[int]]]:
    """Return the headers and their roles.

    A blank header becomes "column N", and is the time if it has dates.
    """
    values = {position: cell for row in following_rows for position, cell in enumerate(row) if cell.strip()}
    blank_positions = [
        position
        for position, header in enumerate(headers)
        if re.fullmatch(r"|Unnamed: \d+", header) and position in values
    ]
    headers = [
        f"column {position + 1}" if position in blank_positions else header
        for position, header in enumerate(headers)
    ]
    roles = vocabulary.match_roles(headers)
    date_positions = [
        position
        for position in blank_positions
        if re.search(DATE_PATTERN, values[position]) and position not in list_used_positions(roles)
    ]
    if date_positions and not roles.keys() & {"time", "date"}:
        roles["time"] = date_positions[:1]
    return headers, roles


def require_header(headers: Sequence[str], roles: dict[str, list[int]]) -> None:
    """Raise `InputError` if `roles` is empty and `headers` contains a number or a date."""
    if not roles and any(re.fullmatch(r"[-+\d][\d\WTZ]*", header) for header in headers):
        raise InputError(
            "The table has no header row. Add a first row that names each column, as the template does."
        )


def build_cell_frame(rows: Mapping[int, Sequence[str]], positions: list[int]) -> pd.DataFrame:
    """Build a frame of the columns at `positions` from `rows`, keyed by row number. Short rows are padded."""
    columns = {
        position: [row[position] if position < len(row) else "" for row in rows.values()]
        for position in positions
    }
    return pd.DataFrame(columns, list(rows), dtype="str")


def build_table(
    headers: list[str],
    roles: dict[str, list[int]],
    cells: pd.DataFrame,
    *,
    title: str,
    separator: str = "",
    report: ParseReport,
) -> Table:
    """Build a `Table` from `cells`. Remove blank rows and repeated headers, and extract a row of units."""
    for position in cells:  # Strip in place, to avoid a second copy of a large table.
        cells[position] = cells[position].str.strip()
    other_cells = cells.drop(columns=list_used_positions(roles))
    cells = cells.drop(columns=other_cells.columns)
    is_blank = cells.eq("").all(axis=1)
    repeats_header = cells.eq([headers[position] for position in cells]).all(axis=1)
    cells = cells[~(is_blank | repeats_header)]
    units = {}
    if len(cells) and not any(_VALUE_PATTERN.search(cell[:100]) for cell in cells.iloc[0]):
        units = {position: cell.strip("()[]") for position, cell in cells.iloc[0].items() if cell.strip("-")}
        report.add_repair(Message("holds no values, so it is read as the columns' units."), cells.index[:1])
        cells = cells.iloc[1:]
    return Table(headers, roles, cells, report, units, title, separator, other_cells=other_cells)


def list_used_positions(roles: dict[str, list[int]]) -> list[int]:
    """List the positions of the columns that have a role, sorted."""
    return sorted({position for positions in roles.values() for position in positions})


def list_parsed_positions(
    headers: list[str], roles: dict[str, list[int]], vocabulary: Vocabulary
) -> list[int]:
    """List the positions of the columns to parse: those with a role, or all that `vocabulary` asks for."""
    if vocabulary.reads_all_columns and roles:
        return sorted(
            {*list_used_positions(roles), *(position for position, name in enumerate(headers) if name)}
        )
    return list_used_positions(roles)


def fill_blanks_forward(cells: pd.Series) -> pd.Series:
    """Fill each blank in `cells` from the last non-blank cell above it."""
    return cells.replace("", None).ffill().fillna("")
