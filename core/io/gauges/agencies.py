"""Format-specific handling of Open-Meteo, WRA and CODiS files."""

import json
import re
from dataclasses import replace
from typing import Any

import pandas as pd

from ...errors import InputError
from ...language import Message
from ..tables.delimited import get_head_lines, parse_delimited_table
from ..tables.files import check_file_size, decode_text, is_json, is_zip, replace_surrogates
from ..tables.headers import normalize_header
from ..tables.options import AmbiguousInputError, format_option_name
from ..tables.reader import read_tables
from ..tables.report import ParseReport, quote_text
from ..tables.table import MAX_COLUMNS, Table, build_table, list_parsed_positions
from ..tables.times import find_time_roles
from ..tables.workbook import is_workbook
from .columns import COLUMN_BY_ROLE, ROLE_LABELS
from .options import TIME_MARKS, GaugeOptions
from .rain_columns import build_hour_columns_error

# The reservoir key and the Chinese name, by WRA's station id.
WRA_RESERVOIRS = {"10201": ("shihmen", "石門"), "10205": ("feitsui", "翡翠")}
_OPEN_METEO_MARKER = "utc_offset_seconds"
_OPEN_METEO_SECTIONS = ("hourly", "minutely_15", "daily")
# In the reservoirs' hourly exports, only the file name on the first line identifies the quantity in VALUE.
_EXPORT_NAME_PATTERNS = {"rain": r"_RstAvgTimeSeries\.txt", "inflow": r"\bR[A-Z]{4}_TimeSeries\.txt"}


def read_gauge_tables(data: bytes, options: GaugeOptions, report: ParseReport) -> list[Table]:
    """Parse `data` (a workbook, JSON or delimited text) into tables."""
    check_file_size(len(data))
    if is_zip(data) or is_workbook(data):
        return read_tables(data, options.build_vocabulary(), options, report)
    text = decode_text(data, options.encoding, report)
    if is_json(text):
        return [_parse_json_table(text, options, report)]
    if any(_OPEN_METEO_MARKER in line for line in get_head_lines(text)):
        text = _select_rain_section(text)
    return [parse_delimited_table(text, options.build_vocabulary(), report)]


def apply_source_defaults(table: Table, options: GaugeOptions) -> tuple[Table, GaugeOptions]:
    """Return `table` and `options` with the conventions of the file's source applied.

    User options take priority.
    """
    if _OPEN_METEO_MARKER in table.title:
        table.report.add_fact(Message("Format"), "Open-Meteo")
        is_daily = any("_sum" in header for header in table.headers)
        options = _apply_defaults(options, rain_kind="amount", time_marks="start" if is_daily else "end")
        return replace(table, title=_parse_open_meteo_zone(table.title)), options
    headers = set(map(normalize_header, table.headers))
    if "reservoiridentifier" in headers or {"stationno", "effectivestorage"} <= headers:
        table.report.add_fact(Message("Format"), Message("WRA's reservoir readings"))
        station = _resolve_wra_station(options.station or options.reservoir or "shihmen")
        options = replace(options, station=station)
        return table, _apply_defaults(options, storage_unit="1e4 m3", rain_kind="counter", time_marks="end")
    if headers >= {str(hour) for hour in range(10, 24)}:
        raise build_hour_columns_error()
    if "value" in table.roles and not table.roles.keys() & COLUMN_BY_ROLE.keys():
        for role, pattern in _EXPORT_NAME_PATTERNS.items():
            if getattr(options, role) is None and re.search(pattern, table.title):
                message = Message(
                    "VALUE is the {quantity}, according to the file's title", quantity=ROLE_LABELS[role]
                )
                table.report.add_fact(Message("Format"), message)
                return replace(table, roles=table.roles | {role: table.roles["value"]}), options
    return _apply_file_date(table, options), _infer_options_from_headers(table, options)


def _resolve_wra_station(name: str) -> str:
    """Return WRA's station id for the reservoir `name`, or `name` itself if it is not in `WRA_RESERVOIRS`."""
    normalized_name = name.lower().removesuffix("水庫")
    return next((station for station, names in WRA_RESERVOIRS.items() if normalized_name in names), name)


def _infer_options_from_headers(table: Table, options: GaugeOptions) -> GaugeOptions:
    """Infer `time_marks` and `day_end` from headers: "hour beginning", "rain to 09:00", "雨量(08-08時)"."""
    time_label, rain_label = (
        " ".join(table.get_label(position) for position in table.roles.get(role, []))
        for role in ("time", "rain")
    )
    has_only_starts = "start" in table.roles and not table.roles.keys() & {"end", "time"}
    if has_only_starts or re.search(r"(?i)start|begin|[開起]始", time_label):
        options = _apply_defaults(options, time_marks="start")
    if day_end_match := re.search(r"(?i)(?:\bto|ending(?: at)?|至) ?(\d\d?)(?::00|[時时])", rain_label):
        return _apply_defaults(options, day_end=f"{day_end_match[1]}:00")
    if full_day_match := re.search(r"(?<!\d)(0[1-9]|20)(?::00|[時时])?[-~–]\1", rain_label):
        if options.time_marks is None and "time" not in table.roles:
            question = Message(
                "Each day runs from {hour}:00. Its date may be that of its start or its end.",
                hour=full_day_match[1],
            )
            raise AmbiguousInputError(question, "time_marks", TIME_MARKS)
        return _apply_defaults(options, day_end=f"{full_day_match[1]}:00")
    return options


def _apply_defaults(options: GaugeOptions, **defaults: Any) -> GaugeOptions:
    return replace(options, **{name: value for name, value in defaults.items() if not getattr(options, name)})


def _apply_file_date(table: Table, options: GaugeOptions) -> Table:
    """Complete the times from `options.file_date`.

    CODiS rows have only a day or an hour; the rest of the date is in the file name.
    """
    roles = find_time_roles(table) or [role for role in ("hour",) if role in table.roles]
    if len(roles) != 1 or not table.get_column(roles[0]).str.fullmatch(r"\d\d?(:\d\d){0,2}").mean() > 0.5:
        if options.file_date:
            message = Message(
                "{option} is not used: the rows have their own dates.", option=format_option_name("file_date")
            )
            table.report.add_repair(message)
        return table
    position, cells = table.roles[roles[0]][0], table.get_column(roles[0])
    label, option = table.get_label(position), format_option_name("file_date")
    if re.search(r"(?i)month|月", label):
        raise InputError("The rows are months. Give hourly or daily readings.")
    date_parts = re.findall(r"\d+", options.file_date or "")
    are_days = re.search(r"(?i)day|date|日", label) or (
        len(date_parts) == 2 and not re.search(r"(?i)hour|:", label)
    )
    if are_days and len(date_parts) != 2:
        raise InputError(
            "{header} gives only the day: the year and month are absent. Set {option} to them, like 2030-08.",
            header=quote_text(table.headers[position]),
            option=option,
        )
    if not are_days and len(date_parts) != 3:
        raise InputError(
            "{header} gives only the hour: the date is absent. Set {option} to it, like 2030-08-07.",
            header=quote_text(table.headers[position]),
            option=option,
        )
    dated_cells = table.cells.copy()
    times_of_day = cells.str.replace(r"^(\d+)$", r"\1:00", regex=True)
    dated_cells[position] = "-".join(date_parts) + ("-" + cells if are_days else " " + times_of_day)
    other_roles = {role: positions for role, positions in table.roles.items() if role != roles[0]}
    return replace(table, cells=dated_cells, roles=other_roles | {"time": [position]})


def _select_rain_section(text: str) -> str:
    """Select the longest rain section of an Open-Meteo CSV (one per step), preserving row numbers."""
    preamble, *sections = re.split(r"(?m)^(?=\W*(?:location_id\W+)?time\W)", text)
    if len(sections) < 2:
        return text
    best = max(
        sections, key=lambda section: (bool(re.match(r".*(precip|rain)", section)), section.count("\n"))
    )
    return preamble + "\n" * "".join(sections[: sections.index(best)]).count("\n") + best


def _parse_open_meteo_zone(title: str) -> str:
    """Return "UTC±HH:MM" from the offset in seconds that precedes the zone name in `title`; else `title`."""
    match = re.search(r"(?<![\w.])([-+]?\d+)(?:\.0)?[\"',;|\s]+(?:[A-Za-z_]+/|GMT|UTC)", title)
    if not match:
        return title
    hours, minutes = divmod(abs(int(match[1])) // 60, 60)
    return f"UTC{'-' if match[1].startswith('-') else '+'}{hours:02}:{minutes:02}"


def _parse_json_table(text: str, options: GaugeOptions, report: ParseReport) -> Table:
    """Parse Open-Meteo's columns, or a list of records such as WRA's. Rows are numbered from 1."""
    try:
        frame, title = _parse_json_document(json.loads(text))
    except InputError:
        raise
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise InputError(
            "The JSON is damaged, or is not Open-Meteo's, WRA's or a list of readings. Download it again."
        ) from None
    headers = [replace_surrogates(str(header)) for header in frame]
    vocabulary = options.build_vocabulary()
    roles = vocabulary.match_roles(headers)
    text_columns = {
        position: ["" if cell is None else replace_surrogates(str(cell)) for cell in frame.iloc[:, position]]
        for position in list_parsed_positions(headers, roles, vocabulary)
    }
    cells = pd.DataFrame(text_columns, range(1, len(frame) + 1), dtype="str")
    report.add_fact(Message("Layout"), "JSON")
    return build_table(headers, roles, cells, title=title, report=report)


def _parse_json_document(document: Any) -> tuple[pd.DataFrame, str]:
    """Return the records of `document`, and a title that gives Open-Meteo's UTC offset as its CSV does."""
    locations = document if isinstance(document, list) else [document]
    if locations and _OPEN_METEO_MARKER in locations[0]:
        frame = pd.concat(
            _parse_open_meteo_location(location).assign(location_id=index)
            for index, location in enumerate(locations)
        )
        title = f"{_OPEN_METEO_MARKER}\n{locations[0][_OPEN_METEO_MARKER]},UTC"
        return (frame if len(locations) > 1 else frame.drop(columns="location_id")), title
    if isinstance(document, dict) and document.get("error"):
        reason = quote_text(document.get("reason", ""))
        raise InputError("The file holds only an error: {reason}", reason=reason)
    return _parse_json_records(document), ""


def _parse_open_meteo_location(location: dict[str, Any]) -> pd.DataFrame:
    sections = [
        name for name in _OPEN_METEO_SECTIONS if re.search("precip|rain", " ".join(location.get(name, ())))
    ]
    if not sections:
        raise InputError("This Open-Meteo reply has no rain. Ask for it with hourly=precipitation.")
    units = location.get(f"{sections[0]}_units", {})
    labels = {
        name: f"{name} ({unit})" for name, unit in units.items() if name != "time" and unit != "undefined"
    }
    return pd.DataFrame(location[sections[0]], dtype=object).rename(columns=labels)


def _parse_json_records(document: Any) -> pd.DataFrame:
    if isinstance(document, dict):  # Either columns, or records under one key.
        lists = {key: value for key, value in document.items() if isinstance(value, list)}
        document = next((rows for rows in lists.values() if rows and isinstance(rows[0], dict)), None)
        if document is None:
            document = pd.DataFrame(lists, dtype=object).to_dict("records")
    if not document:
        raise InputError("The file has no readings. Choose another file.")
    if len({key for record in document for key in record}) > MAX_COLUMNS:
        raise InputError(
            "The records have over {limit:,} different keys. Keep those of the readings.", limit=MAX_COLUMNS
        )
    return pd.DataFrame(document, dtype=object)
