"""The options that override how a track file or a gauge file is parsed."""

import argparse
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from ...io.gauges.options import GAUGE_ROLES, RAIN_KINDS, TIME_MARKS
from ...io.tables.options import TableOptions, format_option_flag
from ...io.tracks.options import SELECTABLE_COLUMNS

# The keywords of `add_argument`, by option name.
TABLE_OPTIONS: dict[str, dict[str, Any]] = {
    "time_zone": {"metavar": "ZONE", "help": "of unmarked times: UTC, +08:00, Asia/Taipei"},
    "date_order": {"metavar": "ORDER", "help": "ymd, dmy, mdy or minguo"},
    "decimal": {"choices": (".", ","), "metavar": "MARK", "help": "the decimal mark: . or ,"},
    "encoding": {"metavar": "NAME", "help": "such as utf-8, big5 or gb18030"},
    "sheet": {"metavar": "NAME", "help": "which sheet of a workbook"},
}
GAUGE_OPTIONS: dict[str, dict[str, Any]] = {
    **{f"{role}_column": {"metavar": "HEADER"} for role in GAUGE_ROLES if role != "time"},
    "rain_column": {"metavar": "HEADER", "action": "append", "help": "repeat it for several"},
    "group_column": {"metavar": "HEADER", "help": "the column that names each row's station"},
    "quality_column": {"metavar": "HEADER", "help": "the column of quality flags"},
    "station": {"metavar": "NAME", "help": "which station or reservoir, of several"},
    "file_date": {"metavar": "DATE", "help": "the month of rows that give only a day, or the day of hours"},
    "day_end": {"metavar": "HH:MM", "help": "when the day of rows that give only a date ends"},
    "time_marks": {"choices": TIME_MARKS, "help": "which end of its period a time is"},
    "rain_period": {"metavar": "HOURS|previous", "help": "what each row's rain covers"},
    "rain_kind": {
        "choices": RAIN_KINDS,
        "help": "; ".join(f"{kind}: {text}" for kind, text in RAIN_KINDS.items()),
    },
    "rain_weights": {"nargs": "+", "type": float, "metavar": "W", "help": "one for each gauge"},
    "rain_unit": {"metavar": "UNIT", "help": "mm, cm, m, in, or a rate such as mm/h"},
    "flow_unit": {"metavar": "UNIT", "help": "m3/s, '1e4 m3/day', m3/day, m3/h or cfs"},
    "storage_unit": {"metavar": "UNIT", "help": "m3, '1e3 m3', '1e4 m3' or '1e6 m3'"},
    "level_unit": {"metavar": "UNIT", "help": "m, cm or ft"},
}


def add_table_options(parser: argparse.ArgumentParser, roles: Sequence[str]) -> argparse._ArgumentGroup:
    """Add `TABLE_OPTIONS` and a `--ROLE-column` option for each of `roles`. Return their group."""
    group = parser.add_argument_group("reading a file", "Each is detected from the file unless it is set.")
    for name, keywords in TABLE_OPTIONS.items():
        aliases = ["--tz"] if name == "time_zone" else []
        group.add_argument(format_option_flag(name), *aliases, **keywords)
    for role in roles:
        group.add_argument(format_option_flag(f"{role}_column"), metavar="HEADER")
    return group


def add_track_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Add the table options with a track file's columns, and `--wind-unit`. Return their group."""
    group = add_table_options(parser, SELECTABLE_COLUMNS)
    group.add_argument("--wind-unit", metavar="UNIT", help="m/s, kt, km/h or mph")
    return group


def add_gauge_options(group: argparse._ArgumentGroup) -> None:
    """Add `GAUGE_OPTIONS` to a `group` of table options."""
    for name, keywords in GAUGE_OPTIONS.items():
        group.add_argument(format_option_flag(name), **keywords)


def get_table_options(args: argparse.Namespace, options_class: type[TableOptions]) -> dict[str, Any]:
    """Return the fields of `options_class` that are set in `args`, by name."""
    values = {
        field.name: getattr(args, f"{field.name}_column", getattr(args, field.name, None))
        for field in fields(options_class)
    }
    return {name: value for name, value in values.items() if value is not None}
