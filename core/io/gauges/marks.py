"""A file's own marks: quality flags on values, and rows that are marked as forecasts."""

import re
from collections.abc import Iterator

import pandas as pd

from ...language import Message
from ..tables.headers import BRACKETS, Vocabulary, normalize_header
from ..tables.numbers import MISSING_VALUE_PATTERN, normalize_text
from ..tables.report import quote_list, quote_text
from ..tables.table import Table
from .columns import COLUMN_BY_ROLE, GAUGE_HEADER_PATTERNS, QUALITY_WORD

MAX_DESCRIBED_ROWS = 3  # of each flag column, from the newest

# The patterns match a whole cell, after `_normalize_mark`.
_FORECAST_WORD = r"forecast(ed)?|fcst|fcast|predict(ed|ion)|projected|outlook|simulated|modell?ed"
_FORECAST = (
    rf"((?!(no|not|non|as|above|below|near)\b)\w+ )?({_FORECAST_WORD})( \w+)?"
    r"|[^非無无於于比]{0,4}([預预][報报測测估]|模[擬拟])(值|資料|雨量|流量|\w?)"
)
_OBSERVED = r"obs(erv(ed|ation))?|measure(d|ment)|actual|recorded|gauged?|[實实觀观][測测](值|資料)?|實際|"
_FORECAST_HEADER = rf"(is)?({_FORECAST_WORD})(flag)?|(是否)?[預预][報报測测]"
_TRUE, _FALSE = "1|true|t|yes|y|是", "0|false|f|no|n|否|"
# Delft-FEWS puts the origin of a value before its quality.
_ORIGIN = r"((original|corrected|completed) )?"
_QUALITY_PATTERNS = {
    "good": (
        rf"{_ORIGIN}reliable|good|ok|pass(ed)?|valid(ated)?|normal|approved|provisional|verified|checked|raw"
        r"|estimated|corrected|interpolated|unchecked|not (evaluated|checked)"
        rf"|正常|良好?|合格|通[過过]|有效|可靠|無異常|未檢核|已?(校正|修正)|補遺|{_OBSERVED}|{_FORECAST}"
    ),
    "suspect": rf"{_ORIGIN}doubtful|suspect|suspicious|questionable|uncertain|poor|可疑|存疑|待查",
    "bad": (
        rf"{_ORIGIN}unreliable|((sensor|gau?ge|data|qc) )?(bad|fail(ed|ure)?|error|erroneous|fault|faulty"
        r"|invalid|missing|reject(ed)?|wrong|malfunction|offline)( (data|value|reading))?"
        r"|not (ok|good|valid)|ng"
        r"|(儀器|資料|數據|数据|感測器)?([異异]常|[錯错][誤误]|故障|[無无]效|不良|不合格|不可靠|[未不]通[過过]|缺[測测值漏])值?"
    ),
}
# IOOS QARTOD: pass, not evaluated, suspect, fail, missing.
_QARTOD_FLAGS = {"1": "good", "2": "good", "3": "suspect", "4": "bad", "9": "bad"}
# A column with 0 follows another scheme. Delft-FEWS's has 6 to 9 for unusable values, but in others any
# non-zero flag is a fault, so 1 and 2 are unknown.
_ZERO_BASED_FLAGS = {"0": "good", "3": "suspect", "5": "suspect"} | dict.fromkeys("46789", "bad")
# Columns with these headers may hold anything, so only their known words count.
_REMARK_WORD = r"status|state|remarks?|notes?|comments?|check|validity|[狀状][態态]|[備备][註注]|說明"
_GENERIC_WORDS = (
    r"data|codes?|values?|rows?|record|reading|sensor|control|result|test|primary|fews|資料|數據|代?碼|結果"
)


def find_forecast_rows(table: Table, times: pd.Series) -> tuple[pd.Index, pd.Index]:
    """Return the rows that are marked as forecasts, and those of them at the time of a measured row.

    Any column may hold the marks. `times` is indexed by row number. The column gets the role "kind".
    """
    series_positions = [*table.roles.get("member", []), *table.roles.get("group", [])]
    candidates = table.cells[[*series_positions, *table.roles.get("quality", [])]].join(table.other_cells)
    is_forecast, is_observed = pd.Series(False, times.index), pd.Series(False, times.index)
    for position, cells in candidates.loc[times.index].items():
        if patterns := _select_kind_patterns(table.headers[position], cells):
            forecasts, observations = (_flag_marks(cells, pattern) for pattern in patterns)
            # A member or a station may be called "forecast" without marking the others as measured.
            if forecasts.any() and (position not in series_positions or (forecasts | observations).all()):
                is_forecast, is_observed = is_forecast | forecasts, is_observed | observations
                table.roles.setdefault("kind", []).append(position)
    is_superseded = is_forecast & times.isin(times[is_observed & ~is_forecast])
    return times.index[is_forecast], times.index[is_superseded]


def find_bad_cells(
    table: Table, times: pd.Series, positions: list[int], is_user_selected: bool
) -> pd.DataFrame:
    """Return a mask, by row number and position, of the values at `positions` that a quality flag rejects.

    Values with a suspect or unknown flag are used. All three kinds are reported. Updates
    `table.roles["quality"]` to the columns used. `is_user_selected` is whether an option names the column.
    """
    is_bad, used_positions = pd.DataFrame(False, times.index, positions), []
    for position, cells, targets in _iter_flag_columns(table, positions):
        marks = cells[times.index]
        is_flag_column = position in table.roles.get("quality", [])
        qualities = marks.map(_classify_marks(marks, is_flag_column))
        header = quote_text(table.headers[position])
        if not targets and is_user_selected and is_flag_column:
            targets = positions
        elif not targets:
            qualities = qualities.where(qualities == "good", "unknown")
        has_value = table.cells.loc[times.index, targets or positions].map(_has_value).any(axis=1)
        bad_rows, suspect_rows, unknown_rows = (
            times.index[(qualities == quality) & has_value] for quality in ("bad", "suspect", "unknown")
        )
        is_bad.loc[bad_rows, targets] = True
        _report_bad_rows(table, times[bad_rows], marks, header, targets)
        message = Message(
            "marked {marks} in {header}, which means doubtful. The values are used.",
            marks=quote_list(marks[suspect_rows]),
            header=header,
        )
        table.report.add_repair(message, suspect_rows)
        if is_flag_column:
            message = Message(
                "the meaning of {marks} in {header} is unknown, so the values are used. "
                "Write 'bad' to reject them.",
                marks=quote_list(marks[unknown_rows]),
                header=header,
            )
            table.report.add_repair(message, unknown_rows)
        if is_flag_column or len(bad_rows) or len(suspect_rows):
            used_positions.append(position)
    table.roles["quality"] = used_positions
    return is_bad


def _normalize_mark(cell: str) -> str:
    return re.sub(r"[\W_]+", " ", normalize_text(cell).removesuffix(".0")).strip() or cell


def _has_value(cell: str) -> bool:
    return not MISSING_VALUE_PATTERN.fullmatch(cell.lower())


def _flag_marks(cells: pd.Series, pattern: str) -> pd.Series:
    return cells.isin([cell for cell in cells.unique() if re.fullmatch(pattern, _normalize_mark(cell))])


def _select_kind_patterns(header: str, cells: pd.Series) -> tuple[str, str] | None:
    """Return the patterns of forecast and of measured rows in `cells`, or `None` for a column of numbers."""
    if re.fullmatch(_FORECAST_HEADER, normalize_header(header)):
        is_true = _flag_marks(cells, _TRUE)
        if (is_true | _flag_marks(cells, _FALSE)).all():
            return _TRUE, _FALSE
    if cells.str.fullmatch(r"[-+\d.,eE]*").all():
        return None
    has_initials = set(cells.str.lower().unique()) in ({"o", "f"}, {"m", "f"}, {"o", "p"}, {"m", "p"})
    return ("f|p", "o|m") if has_initials else (_FORECAST, _OBSERVED)


def _iter_flag_columns(table: Table, positions: list[int]) -> Iterator[tuple[int, pd.Series, list[int]]]:
    """Yield the position and cells of each flag column, and those of `positions` that it applies to.

    That list is empty if the header names something unknown. Flags of a column that is not read are skipped.
    """
    columns = {position: table.cells[position] for position in table.roles.get("quality", [])} | {
        position: cells
        for position, cells in table.other_cells.items()
        if re.search(_REMARK_WORD, normalize_header(table.headers[position]))
    }
    subjects = {position: _get_flag_subject(table.headers[position]) for position in columns}
    generic_headers = [re.sub(r"\W*\d+$", "", table.headers[position]) for position in columns]
    for (position, cells), generic_header in zip(columns.items(), generic_headers, strict=True):
        subject = subjects[position]
        if re.fullmatch(r"\d*", subject):
            # A repeated header, as in "inflow, flag, level, flag", belongs to the column on its left.
            targets = [position - 1] if generic_headers.count(generic_header) > 1 else positions
        else:
            targets = _find_subject_positions(table, subject, set(columns))
        if not targets or set(targets) & set(positions):
            yield position, cells, [target for target in targets if target in positions]


def _get_flag_subject(header: str) -> str:
    """Return what the flag column `header` refers to: "inflow" for "inflow_qc", and "" for "data quality"."""
    return re.sub(rf"{_GENERIC_WORDS}|{QUALITY_WORD}|{_REMARK_WORD}", "", normalize_header(header))


def _find_subject_positions(table: Table, subject: str, flag_positions: set[int]) -> list[int]:
    """Return the positions of the columns whose header, or else whose quantity, is `subject`."""
    matches = [
        position
        for position, header in enumerate(table.headers)
        if position not in flag_positions
        and subject in (_get_flag_subject(header), _get_flag_subject(re.sub(BRACKETS, "", header)))
    ]
    prefix_matches = [
        position
        for position, header in enumerate(table.headers)
        if position not in flag_positions and _get_flag_subject(header).startswith(subject)
    ]
    roles = Vocabulary(GAUGE_HEADER_PATTERNS).match_roles([subject]).keys() & COLUMN_BY_ROLE.keys()
    return matches or prefix_matches or [position for role in roles for position in table.roles.get(role, [])]


def _classify_marks(marks: pd.Series, accepts_numbers: bool) -> dict[str, str]:
    """Map each distinct cell of `marks` to a key of `_QUALITY_PATTERNS`, or to "unknown"."""
    texts = {cell: _normalize_mark(cell) for cell in marks.unique()}
    numbers = {text for text in texts.values() if text.isdigit()}
    flags = _ZERO_BASED_FLAGS if "0" in numbers else _QARTOD_FLAGS
    is_known_scale = accepts_numbers and all(len(number) == 1 for number in numbers)
    return {
        cell: next(
            (quality for quality, pattern in _QUALITY_PATTERNS.items() if re.fullmatch(pattern, text)),
            flags.get(text, "unknown") if is_known_scale else "unknown",
        )
        for cell, text in texts.items()
    }


def _report_bad_rows(
    table: Table, times: pd.Series, marks: pd.Series, header: str, targets: list[int]
) -> None:
    """Report the rejected values in the newest rows of `times`, and count the other rows."""
    rows = times.sort_values().index
    for row in rows[-MAX_DESCRIBED_ROWS:]:
        cells = table.cells.loc[row, targets]
        message = Message(
            "marked {mark} in {header}, so these values of {time:%Y-%m-%d %H:%M} UTC are not used: {values}.",
            mark=quote_text(marks[row]),
            header=header,
            time=times[row],
            values=quote_list(f"{table.headers[target]} = {cell}" for target, cell in cells.items() if cell),
        )
        table.report.add_repair(message, [row])
    earlier_rows = rows[:-MAX_DESCRIBED_ROWS]
    message = Message(
        "marked {marks} in {header}, so the values are not used.",
        marks=quote_list(marks[earlier_rows]),
        header=header,
    )
    table.report.add_repair(message, earlier_rows)
