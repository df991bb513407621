"""Reader options for rain and gauge files."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from ...errors import InputError
from ...language import Message
from ..tables.headers import Vocabulary
from ..tables.options import TableOptions, format_option_name
from .columns import COLUMN_BY_ROLE, GAUGE_HEADER_PATTERNS

GAUGE_ROLES = ("time", "start", "end", "group", "quality", *COLUMN_BY_ROLE)
SINCE_PREVIOUS = "previous"
TIME_MARKS = {"end": Message("the end of its period"), "start": Message("the start of its period")}
RAIN_KINDS = {
    "amount": Message("the rain of each period"),
    "running": Message("a running total, from 0 one step before the first row"),
    "counter": Message("a running total that began earlier"),
}
_OBSOLETE_KEYS = ("area_km2",)  # of options that earlier versions stored


@dataclass(frozen=True, kw_only=True)
class GaugeOptions(TableOptions):
    """Options that override what the reader detects in a gauge file.

    A column option (`rain="VALUE"`) names a header. `None` detects the column by its header, and "" ignores
    it. `rain` may list several gauges; `rain_weights` gives their weights (equal by default) in that order,
    or in the file's. Unit options override the headers. Times without a zone are Taiwan time unless
    `time_zone` is given.
    """

    inflow: str | None = None
    rain: str | tuple[str, ...] | None = None
    release: str | None = None
    level: str | None = None
    storage: str | None = None
    start: str | None = None  # the columns of each period's start and end
    end: str | None = None
    group: str | None = None  # the column that names each row's station
    quality: str | None = None  # the column of quality flags
    station: str | None = None  # the station to read, if that column has several
    file_date: str | None = None  # "2030-08" for rows that give only a day, "2030-08-07" for only an hour
    day_end: str | None = None  # the time of day, such as "08:00", of rows that give only a date
    time_marks: str | None = None  # one of `TIME_MARKS`
    rain_period: str | float | None = None  # the hours that each row covers, or `SINCE_PREVIOUS`
    rain_kind: str | None = None  # one of `RAIN_KINDS`
    rain_weights: tuple[float, ...] = ()
    flow_unit: str | None = None  # of inflow and release, such as "m3/s" or "1e4 m3/day"
    rain_unit: str | None = None  # such as "mm", "in" or "mm/h"
    storage_unit: str | None = None  # such as "m3" or "1e4 m3"
    level_unit: str | None = None  # such as "m" or "ft"
    reservoir: str | None = None  # Set by the caller, to select the rows of a WRA file.

    def __post_init__(self) -> None:
        # Lists from TOML are unhashable, and the options are used as a cache key.
        for name in ("rain", "rain_weights"):
            if isinstance(value := getattr(self, name), list):
                object.__setattr__(self, name, tuple(value))
        for name, choices in (("time_marks", TIME_MARKS), ("rain_kind", RAIN_KINDS)):
            if getattr(self, name) not in (None, *choices):
                raise InputError(
                    "Set {option} to one of these: {choices}.",
                    option=format_option_name(name),
                    choices=", ".join(choices),
                )

    @classmethod
    def from_stored(cls, read_options: Mapping[str, Any]) -> Self:
        """Build the options from an upload's stored `read_options`, which may have `_OBSOLETE_KEYS`."""
        return cls(**{name: value for name, value in read_options.items() if name not in _OBSOLETE_KEYS})

    def build_vocabulary(self) -> Vocabulary:
        """Build the header vocabulary, with the column options as overrides."""
        headers_by_role = {role: getattr(self, role) for role in GAUGE_ROLES}
        overrides = {
            role: [value] if isinstance(value, str) else value
            for role, value in headers_by_role.items()
            if value is not None
        }
        return Vocabulary(
            GAUGE_HEADER_PATTERNS,
            {role: list(filter(None, names)) for role, names in overrides.items()},
            reads_all_columns=True,
        )
