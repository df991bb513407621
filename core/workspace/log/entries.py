"""A log entry, and the payload of each kind. Their field names are a stored format: see `serialization`."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np
import pandas as pd
from msgspec import Struct, field

from ...arrays import HOUR, Times
from ...errors import InputError
from ...records.site import GAUGE_COLUMNS, MARKED_BAD_COLUMNS
from ...tracks.serialization import StoredTrack
from ...tracks.track import Track

# "rain" is a file of rain alone, until `InputLog` classifies it as "readings" or "rain-forecast".
Kind = Literal[
    "fixes", "bulletin", "readings", "rain", "rain-forecast", "setting", "decision", "note",
    "forecast", "retraction", "restoration", "confirmation",
]  # fmt: skip
Status = Literal["active", "superseded", "retracted", "flagged"]
TRACK_KINDS: tuple[Kind, ...] = ("fixes", "bulletin")
REMARK_KINDS: tuple[Kind, ...] = ("decision", "note")
REFERENCE_KINDS: tuple[Kind, ...] = ("retraction", "restoration", "confirmation")
RAIN_KINDS: tuple[Kind, ...] = ("rain", "rain-forecast")
TYPED_SOURCE = "typed"
_TABLE_COLUMNS = [*GAUGE_COLUMNS, *MARKED_BAD_COLUMNS.values()]


class Payload(Struct, frozen=True, dict=True, tag=True, forbid_unknown_fields=True, omit_defaults=True):
    """The content of a log entry. Each subclass is stored with its tag."""

    @property
    def keys(self) -> list[Hashable]:
        """The keys of the values that it sets. Of two entries with the same key, the later recorded wins."""
        return []


class TrackUpdate(Payload, frozen=True, tag="track"):
    """Fixes and bulletins. An edit also deletes the listed ones, and sets the storm's name and source.

    `deleted_fixes` holds seconds since 1970, and `deleted_bulletins` holds `Bulletin.key` values.
    """

    stored_track: StoredTrack
    is_edit: bool = False
    deleted_fixes: tuple[int, ...] = ()
    deleted_bulletins: tuple[tuple[int, str, str], ...] = ()

    @cached_property
    def track(self) -> Track:
        """The decoded `stored_track`."""
        return self.stored_track.to_track()

    @property
    def keys(self) -> list[Hashable]:
        """The time of each fix and the key of each bulletin that it adds or deletes."""
        fix_times = self.track.time[~self.track.is_forecast].astype(np.int64).tolist()
        bulletin_keys = [bulletin.key for bulletin in self.track.bulletins]
        return [*fix_times, *bulletin_keys, *self.deleted_fixes, *self.deleted_bulletins]


class Reading(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One measured value, by hour ending in seconds since 1970. A `value` of `None` deletes that reading.

    `available_at` is set for rain that was spread over several hours: it is the end of that period.
    `is_marked_bad` is true if the reading's own file marks it as bad.
    """

    time: int
    column: str
    value: float | None
    available_at: int | None = None
    is_marked_bad: bool = False

    @property
    def table_column(self) -> str:
        """The column of a readings table that holds the value."""
        return MARKED_BAD_COLUMNS[self.column] if self.is_marked_bad else self.column


class Readings(Payload, frozen=True, tag="readings"):
    """A batch of gauge readings."""

    readings: list[Reading]

    @property
    def keys(self) -> list[Hashable]:
        """The (time, column) of each reading."""
        return [(reading.time, reading.column) for reading in self.readings]

    def to_table(self) -> pd.DataFrame:
        """Return a row for each UTC hour, and each `Reading.table_column` that has a value."""
        present = [reading for reading in self.readings if reading.value is not None]
        times, rows = np.unique([reading.time for reading in present], return_inverse=True)
        values = np.full((len(times), len(_TABLE_COLUMNS)), np.nan)
        columns = [_TABLE_COLUMNS.index(reading.table_column) for reading in present]
        values[rows, columns] = [reading.value for reading in present]
        index = pd.DatetimeIndex(times.astype(np.int64).astype("datetime64[s]"), name="time")
        return pd.DataFrame(
            {_TABLE_COLUMNS[column_index]: values[:, column_index] for column_index in sorted(set(columns))},
            index,
        )


class RainForecast(Payload, frozen=True, tag="rain_forecast"):
    """Each member's rain in mm, hour by hour from `first_hour` (ISO text in UTC, hour ending).

    `issue_time` is set for CWA's rain grids: it is that of the newest grid.
    """

    first_hour: str
    members_mm: list[list[float | None]]
    issue_time: str | None = None

    def to_table(self) -> pd.DataFrame:
        """Return the rain in mm by UTC hour ending, with a column for each member and no empty rows."""
        rain = np.array(self.members_mm, dtype=float).T
        return pd.DataFrame(rain, _list_hours(self.first_hour, len(rain))).dropna(how="all")


class SettingValue(Payload, frozen=True, tag="setting"):
    """`parameter` is `Setting.parameter`, or "reservoir". A `text` of `None` resets it to the default."""

    parameter: str
    text: str | None

    @property
    def keys(self) -> list[Hashable]:
        """The setting's parameter."""
        return [self.parameter]


class Remark(Payload, frozen=True, tag="remark"):
    """A note; with `release_cms`, a decision."""

    text: str
    author: str = ""
    release_cms: float | None = None


class Reference(Payload, frozen=True, tag="reference"):
    """The entry that a retraction, a restoration or a confirmation applies to.

    A confirmation with `readings` accepts only those flagged values.
    """

    entry_id: int
    readings: tuple[Reading, ...] = ()


class InputDigests(Struct, frozen=True, forbid_unknown_fields=True):
    """Digests of a forecast's inputs, which show whether and why the next forecast differs."""

    track: str
    rain: str
    gauges: str
    settings: str
    version: str


class IssuedForecast(Payload, frozen=True, tag="forecast"):
    """A forecast as it was issued at `time`. Times are ISO text in UTC, and flows are by hour ending.

    Attributes:
        is_late: Whether forecasts for later times had already been issued.
        causes: The change of the peak since the previous forecast in m³/s, by field of `InputDigests`.
        exceedance_probability: The probability that the inflow exceeds `threshold_cms` after `time`;
            `None` without an ensemble.
        order_causes: As `causes`, for the ordered release. The key "time" is the part due to the later issue
            time.
        release_cms: The advised release from the hour after `time`. It is empty without a level.
    """

    time: str
    input_digests: InputDigests = field(name="sources")
    settings: dict[str, str]
    newest_reading: str | None
    is_late: bool = field(name="made_late")
    causes: dict[str, float]
    peak_cms: float
    peak_time: str
    peak_range_cms: tuple[float, float] | None
    threshold_cms: float
    exceedance_probability: float | None = field(name="chance")
    rain_total_mm: float
    closest_km: float
    closest_time: str
    first_hour: str
    inflow_cms: list[float]
    low_cms: list[float | None]
    high_cms: list[float | None]
    level_m: float | None = None
    release_cms: list[float] = []
    order_causes: dict[str, float] = {}

    @property
    def at(self) -> np.datetime64:
        """The issue time."""
        return np.datetime64(self.time, "s")

    @property
    def hours(self) -> Times:
        """The hour ending of each value of `inflow_cms`."""
        return _list_hours(self.first_hour, len(self.inflow_cms))

    def to_table(self) -> pd.DataFrame:
        """Return the hydrograph, with the columns `time`, `inflow_cms`, `low_cms` and `high_cms`."""
        columns = {
            name: np.array(getattr(self, name), dtype=float) for name in ("inflow_cms", "low_cms", "high_cms")
        }
        return pd.DataFrame({"time": self.hours, **columns})


PayloadType = TypeVar("PayloadType", bound=Payload)
_PAYLOAD_DECODER: "msgspec.json.Decoder[Payload]" = msgspec.json.Decoder(
    TrackUpdate | Readings | RainForecast | SettingValue | Remark | Reference | IssuedForecast
)


class LogEntry(Struct, frozen=True, dict=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """One input. A correction or a retraction is a later entry.

    Attributes:
        source: The file, feed or author. It may be `None` in migrated data.
        reservoir: The key of the reservoir that the entry applies to, or `None` for any.
        valid_time: The time that the entry describes. For several fixes or readings, it is the newest.
        available_at: When a forecaster could have known it; `None` means from the start. Each fix, bulletin
            and reading inside an entry counts from its own time.
        recorded_at: The wall-clock time of entry. It is `None` in migrated data.
        is_for_now: Whether these are readings of "now", and not of a time that the user stated.
        replaces: The ids of the entries that this one supersedes entirely.
        file_digest: The hash of the source file, which was parsed with `read_options`.
        data: The payload as JSON. It is decoded on first use.
    """

    id: int = 0
    kind: Kind
    source: str | None = None
    reservoir: str | None = None
    valid_time: np.datetime64 | None = None
    available_at: np.datetime64 | None = None
    recorded_at: np.datetime64 | None = None
    is_feed: bool = False
    is_for_now: bool = False
    replaces: tuple[int, ...] = ()
    file_digest: str | None = None
    read_options: dict[str, Any] = {}
    data: bytes = b""

    @cached_property
    def payload(self) -> Payload:
        """The decoded `data`. Invalid data raises `InputError`."""
        try:
            return _PAYLOAD_DECODER.decode(self.data)
        except msgspec.MsgspecError as error:
            raise self._build_damage_error(str(error)) from None

    def get_payload(self, expected_type: type[PayloadType]) -> PayloadType:
        """Return the payload. Raise `InputError` unless it is an `expected_type`."""
        if not isinstance(self.payload, expected_type):
            raise self._build_damage_error(self.kind)
        return self.payload

    @property
    def keys(self) -> list[Hashable]:
        """The payload's keys, per reservoir. A reservoir has one rain forecast at a time."""
        keys = ["rain-forecast"] if self.kind == "rain-forecast" else self.payload.keys
        return [(self.reservoir, key) for key in keys]

    @property
    def time(self) -> np.datetime64:
        """`valid_time`, for a kind of entry that always has one."""
        if self.valid_time is None:
            raise self._build_damage_error("valid_time")
        return self.valid_time

    def get_rain_table(self) -> pd.DataFrame:
        """Return the rain in mm by UTC hour ending, with a column for each ensemble member."""
        if isinstance(self.payload, Readings):
            return (
                self.payload.to_table().reindex(columns=["rain_mm"]).set_axis([0], axis=1).rename_axis(None)
            )
        return self.get_payload(RainForecast).to_table()

    def is_available(self, at: np.datetime64 | None) -> bool:
        """Return whether the entry was available at `at`. With `at=None`, every entry is."""
        return at is None or self.available_at is None or bool(self.available_at <= at)

    def _build_damage_error(self, cause: str) -> InputError:
        return InputError("Log entry {id} is damaged ({cause}).", id=self.id, cause=cause)


def build_entry(kind: Kind, payload: Payload, **fields: Any) -> LogEntry:
    """Return an entry with no id yet. `fields` are those of `LogEntry`."""
    return LogEntry(kind=kind, data=msgspec.json.encode(payload), **fields)


def build_forecast_entry(forecast: IssuedForecast, reservoir: str) -> LogEntry:
    """Return the entry of `forecast`, which is available from its issue time."""
    return build_entry(
        "forecast", forecast, reservoir=reservoir, valid_time=forecast.at, available_at=forecast.at
    )


def _list_hours(first_hour: str, hour_count: int) -> Times:
    return np.asarray(np.datetime64(first_hour, "s") + HOUR * np.arange(hour_count))
