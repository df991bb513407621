"""Parsing of a table's time columns into UTC, and of time zones in options, headers and cells."""

import datetime as dt
import re
import zoneinfo
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import Floats, Times
from ...errors import InputError
from ...language import Message
from .dates import NOT_A_TIME, normalize_date_text, parse_timestamps
from .headers import describe_headers
from .numbers import normalize_text
from .options import AmbiguousInputError, TableOptions, format_option_name
from .report import ReportText, quote_text
from .table import DATE_PATTERN, Table, fill_blanks_forward

TAIWAN_UTC_OFFSET_H = 8
TAIWAN_ZONE = dt.timezone(dt.timedelta(hours=TAIWAN_UTC_OFFSET_H))
COMMON_ZONES = {
    "+08:00": Message("Taiwan and China (UTC+8)"),
    "+09:00": Message("Japan and Korea (UTC+9)"),
    "UTC": Message("UTC"),
}
_OFFSET = r"(?P<sign>[-+])\s*(?P<hours>\d{1,2}):?(?P<minutes>[0-5]\d)?(?!\d)"
_MAX_UTC_OFFSET_H = 14
_ZONE_SUFFIX = re.compile(r"\(?[a-z]{0,6}\s*([-+][\d:]+)?\)?")
_UTC_OFFSET_H_BY_NAME = {
    r"utc|gmt|z|世界[時时]": 0,
    r"tst|cst|lst|hkt|pht|bjt|tw|taiwan|taipei|[台臺][灣北]|北京": 8,
    r"jst|kst|日本": 9,
}

# Takes the times that have no zone, as written. Returns the zone to assume and the reason.
ZoneResolver = Callable[[Times], tuple[dt.tzinfo, ReportText]]


@dataclass(frozen=True)
class RowTimes:
    """Each row's time. `utc` is NaT for dropped rows. `time_of_day_s` is the written time of day."""

    utc: Times
    time_of_day_s: Floats


def find_zone_in_text(text: str) -> dt.timezone | None:
    """Return the zone in a header or a time's suffix, such as "Time (UTC+8)" or "+08:00"; else `None`."""
    text = normalize_text(text)
    if offset := re.search(rf"(?:^|utc|gmt|\()\s*{_OFFSET}", text):
        if int(offset["hours"]) > _MAX_UTC_OFFSET_H:
            return None
        magnitude = dt.timedelta(hours=int(offset["hours"]), minutes=int(offset["minutes"] or 0))
        return dt.timezone(-magnitude if offset["sign"] == "-" else magnitude)
    for names, hours in _UTC_OFFSET_H_BY_NAME.items():
        if re.search(rf"(?<![a-z])({names})(?![a-z])", text):
            return dt.timezone(dt.timedelta(hours=hours))
    return None


def find_zone_in_title(title: str) -> dt.timezone | None:
    """Return the single zone that `title` names explicitly.

    A place name or an export timestamp does not count.
    """
    pattern = r"(?<![a-z])(utc|gmt)(\s*[-+][\d:]+)?(?![a-z])|taiwan time|([台臺][灣北]|北京)[時时]"
    lines = [
        normalize_text(line) for line in title.split("\n") if not re.search(r"\d:\d\d.{0,12}(UTC|GMT)", line)
    ]
    zones = {find_zone_in_text(match[0]) for line in lines for match in re.finditer(pattern, line)}
    return zones.pop() if len(zones) == 1 else None


def parse_zone_option(text: str) -> dt.tzinfo:
    """Parse the `time_zone` option: "UTC", "+08:00", "UTC+8", "8" or a name such as "Asia/Taipei"."""
    try:
        zone = zoneinfo.ZoneInfo(text) if "/" in text else find_zone_in_text(re.sub(r"^(?=\d)", "+", text))
    except (KeyError, ValueError, OSError):
        zone = None
    if zone is None:
        raise InputError(
            "Unknown time zone {zone}. Write it like UTC, +08:00 or Asia/Taipei.", zone=quote_text(text)
        )
    return zone


def find_time_roles(table: Table) -> list[str]:
    """Return the roles whose columns together give the time, or an empty list if `table` has no time."""
    roles = table.roles
    hour_roles = [role for role in ("hour", "minute") if role in roles] if "hour" in roles else []
    if _has_dates(table, "time"):
        needs_hour = hour_roles and table.get_column("time").str.len().max() <= len("2030-08-07")
        return ["time", *hour_roles] if needs_hour else ["time"]
    time_of_day_roles = ["time"] if "time" in roles else hour_roles
    has_year_and_month = "year" in roles and "month" in roles
    if "date" in roles:
        if has_year_and_month and "day" not in roles and not _has_dates(table, "date"):
            return ["year", "month", "date", *time_of_day_roles]  # "date" is the day of the month.
        return ["date", *time_of_day_roles]
    if "day" in roles and has_year_and_month:
        return ["year", "month", "day", *time_of_day_roles]
    if "day" in roles and "month" not in roles:
        return ["day", *time_of_day_roles]
    return ["time"] if "time" in roles else []


def parse_row_times(table: Table, options: TableOptions, resolve_zone: ZoneResolver) -> RowTimes:
    """Parse the time of each row of `table` into UTC, and report the invalid ones as dropped.

    `resolve_zone` is called for times whose zone is given by neither the file nor `options`.
    """
    roles = find_time_roles(table)
    if not roles:
        raise InputError(
            "No time column. Call it 'time' or '時間', or choose it ({option}). {headers}",
            option=format_option_name("time_column"),
            headers=describe_headers(table.headers),
        )
    label = " + ".join(table.get_label(table.roles[role][0]) for role in roles)
    table.report.add_fact(Message("Columns"), Message("time = {header}", header=label))
    text = _join_time_columns(table, roles)
    order = options.date_order or ("minguo" if "民國" in label else None)
    dates, seconds, zone_suffixes = parse_timestamps(text, order, table.report)
    local_times = dates + seconds.astype("timedelta64[s]")
    utc = np.full(len(text), NOT_A_TIME)
    valid_suffixes = zone_suffixes[~np.isnat(dates)]
    for zone_suffix, rows in valid_suffixes.groupby(valid_suffixes).groups.items():
        if not zone_suffix:
            zone, reason = _resolve_default_zone(local_times[rows], label, table, options, resolve_zone)
        elif _ZONE_SUFFIX.fullmatch(zone_suffix) and (suffix_zone := find_zone_in_text(zone_suffix)):
            zone, reason = suffix_zone, Message("marked in the times")
        else:
            continue
        table.report.add_fact(Message("Time zone"), Message("{zone} ({reason})", zone=zone, reason=reason))
        utc[rows] = to_utc(local_times[rows], zone)
    if len(invalid_text := text[np.isnat(utc)]):
        reason = Message(
            "{text} is not a time in column {header}. Write it like 2015-08-07 06:00.",
            text=quote_text(invalid_text.iloc[0]) if invalid_text.iloc[0] else Message("a blank"),
            header=quote_text(label),
        )
        table.report.add_dropped_rows(reason, invalid_text.index)
    return RowTimes(utc, seconds)


def to_utc(local_times: Times, zone: dt.tzinfo) -> Times:
    """Convert `local_times` in `zone` to UTC. Times that daylight saving skips or repeats become NaT."""
    localized = pd.DatetimeIndex(local_times).tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    return np.asarray(localized.tz_convert(None), dtype="datetime64[s]")


def _has_dates(table: Table, role: str) -> bool:
    """Return whether `table` has a `role` column whose first cells include a complete date."""
    if role not in table.roles:
        return False
    head = table.get_column(role).head(20).str.normalize("NFKC")
    return bool(head.str.contains(rf"[0-9]{{5}}|{DATE_PATTERN}|[A-Za-z]{{3}}.*\d").any())


def _resolve_default_zone(
    local_times: Times, label: str, table: Table, options: TableOptions, resolve_zone: ZoneResolver
) -> tuple[dt.tzinfo, ReportText]:
    if options.time_zone is not None:
        return parse_zone_option(str(options.time_zone)), Message("as you chose")
    is_local = re.search(r"(?i)local|(?<![a-z])lt(?![a-z])|[當当本]地|地方", label)
    if header_zone := find_zone_in_text(label) or find_zone_in_title(table.title):
        return header_zone, Message("named in the header")
    if "zone" in table.roles and (names := set(table.get_column("zone")) - {""}):
        with suppress(InputError):
            if len(zones := set(map(parse_zone_option, names))) == 1:
                return zones.pop(), Message("marked in the times")
        question = Message(
            "Column {header} does not name one known time zone.",
            header=quote_text(table.get_label(table.roles["zone"][0])),
        )
        raise AmbiguousInputError(question, "time_zone", COMMON_ZONES)
    zone, reason = resolve_zone(local_times)
    if is_local and zone == dt.UTC:
        question = Message("Column {header} holds local times, but names no zone.", header=quote_text(label))
        raise AmbiguousInputError(question, "time_zone", COMMON_ZONES)
    return zone, reason


def _join_time_columns(table: Table, roles: list[str]) -> pd.Series:
    """Join the columns of `roles`, as `find_time_roles` returns them, into one timestamp string per row."""
    if len(roles) == 1:
        return table.get_column(roles[0])
    parts = [
        table.get_column(role).str.normalize("NFKC").str.replace(r"^(\d+)\.0+$", r"\1", regex=True)
        for role in roles
    ]
    if roles[0] == "year":
        date, time_parts = parts[0] + "-" + parts[1] + "-" + parts[2], parts[3:]
    else:
        date, time_parts = parts[0], parts[1:]
    if not time_parts:
        return date
    # Sheets often give the date on each day's first row only.
    date = normalize_date_text(fill_blanks_forward(date)).str.replace(r"[t ]00:00(:00)?$", "", regex=True)
    time = time_parts[0].str.replace(r"^(\d)(\d\d)$", r"0\1\2", regex=True)
    is_fraction = time.str.fullmatch(r"0\.[0-9]+")
    if is_fraction.any():  # Spreadsheets store a time as a fraction of a day.
        minutes = (time[is_fraction].astype(float) * 1440).round().astype(int)
        time = time.mask(is_fraction, minutes.map(lambda total: f"{total // 60}:{total % 60:02}"))
    if len(time_parts) == 2:
        time = time + ":" + time_parts[1].str.zfill(2)
    # A blank among times of day is unknown, not midnight.
    is_blank = time == ""
    return (date + " " + time).str.strip().mask(is_blank & (is_blank.mean() < 0.5), "")
