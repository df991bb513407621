"""Validate settings against the storm and the reservoir, and validate the tables of a scenario."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ..arrays import DAY
from ..errors import InputError
from ..language import Message
from ..records.quality.flags import ReadingKey
from ..records.site import GAUGE_COLUMNS, MARKED_BAD_COLUMNS
from ..reservoir.flood_run import build_dam
from ..reservoir.limits import Limits
from ..reservoir.planning_inputs import validate_levels
from ..reservoir.reservoir import Reservoir
from ..reservoir.routing import Dam
from ..times import format_iso_minute
from ..track_forecast.official import list_storm_agencies
from ..tracks.track import Track
from .declaration import MAX_QUOTED_LENGTH
from .gauges import MAX_TRACK_AGE
from .settings import LIMIT_FIELDS, SETTINGS, SETTINGS_BY_PARAMETER, Settings

FieldType = TypeVar("FieldType")


def resolve_field(
    name: str, value: object, expected_type: type[FieldType], load: Callable[[str], FieldType]
) -> FieldType:
    """Return `value`, or `load(value)` for a string. For another type, raise `InputError` about `name`."""
    if isinstance(value, str):
        return load(value)
    if not isinstance(value, expected_type):
        raise InputError(
            "{name} must be a name or a {expected}, not {actual}.",
            name=name,
            expected=expected_type.__name__,
            actual=type(value).__name__,
        )
    return value


def build_limits(settings: Settings, reservoir: Reservoir) -> Limits:
    """Return the limits of `reservoir`, overridden by those in `settings`."""
    edits = {name: value for name in LIMIT_FIELDS if (value := getattr(settings, name)) is not None}
    return build_dam(reservoir).limits.apply_edits(**edits)


def validate_settings(values: Mapping[str, Any], reservoir: Reservoir, storm: Track | None) -> None:
    """Raise `InputError` if `values`, by field name, conflict with each other, the dam or the storm."""
    settings = Settings(**values)
    has_limits = reservoir.limits is not None and reservoir.curve is not None
    if has_limits or any(values.get(name) is not None for name in LIMIT_FIELDS):
        dam = Dam(build_dam(reservoir).base_curve, build_limits(settings, reservoir))
        validate_levels(dam, settings.level_m, settings.end_level_m)
    if storm is not None and settings.at is not None:
        validate_time(settings.at, storm)
    if storm is not None and settings.agency is not None:
        agencies = list_storm_agencies(storm)
        if settings.agency.strip().casefold() not in map(str.casefold, agencies):
            raise InputError(
                "{storm} has no bulletin from the agency '{agency}'. Agencies with bulletins: {names}.",
                storm=storm.label,
                agency=settings.agency[:MAX_QUOTED_LENGTH],
                names=", ".join(agencies) or Message("none"),
            )


def parse_settings(
    raw_settings: Mapping[str, str], reservoir: Reservoir, storm: Track | None
) -> tuple[dict[str, Any], dict[str, Message]]:
    """Parse the text of each of `raw_settings`, by parameter. Keys that are not settings are ignored.

    Returns:
        The valid values by field name, and the error of each invalid one by parameter. Of two settings that
        conflict, the one declared later is rejected.
    """
    values: dict[str, Any] = {}
    errors: dict[str, Message] = {}
    settings = [setting for parameter, setting in SETTINGS_BY_PARAMETER.items() if parameter in raw_settings]
    with suppress(InputError):  # Usually all are valid, and one validation is enough.
        parsed = {setting.name: setting.parse(raw_settings[setting.parameter]) for setting in settings}
        validate_settings(parsed, reservoir, storm)
        return parsed, errors
    for setting in settings * 2:  # The second pass accepts values that depend on a later setting.
        try:
            candidate = values | {setting.name: setting.parse(raw_settings[setting.parameter])}
            validate_settings(candidate, reservoir, storm)
        except InputError as error:
            errors[setting.parameter] = error.message
        else:
            values = candidate
            errors.pop(setting.parameter, None)
    return values, errors


def validate_time(time: np.datetime64, storm: Track) -> None:
    """Raise `InputError` unless `time` is between the first fix and `MAX_TRACK_AGE` after the last."""
    storm.get_snapshot(time)  # rejects a time before the first fix
    if time > storm.last_observed_time + MAX_TRACK_AGE:
        raise InputError(
            "{time} UTC is {days:,.1f} days after the last fix of {storm}, {last} UTC. "
            "Choose a time within five days of it, or add newer fixes.",
            time=format_iso_minute(time),
            days=(time - storm.last_observed_time) / DAY,
            storm=storm.label,
            last=format_iso_minute(storm.last_observed_time),
        )


def validate_reading_keys(keys: Iterable[Any]) -> frozenset[ReadingKey]:
    """Return the (UTC hour, column) of each of `keys`. A key is such a pair, or a time for its whole row."""
    if isinstance(keys, str) or not isinstance(keys, Iterable):
        raise InputError("confirmed_readings must be a list of times, or of (time, column) pairs.")
    validated: set[ReadingKey] = set()
    for key in keys:
        time, *columns = key if isinstance(key, tuple) else (key, *GAUGE_COLUMNS)
        if time is None or not columns or not set(columns) <= set(GAUGE_COLUMNS):
            raise InputError("confirmed_readings must be a list of times, or of (time, column) pairs.")
        validated.update((SETTINGS["at"].validate(time), column) for column in columns)
    return frozenset(validated)


def validate_hourly_table(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """Return a float copy of `table`, sorted by UTC hour.

    Raise `InputError` unless its index holds unique, exact hours and each value is NaN or a finite
    number of at least 0.
    """
    index = getattr(table, "index", None)
    if not isinstance(index, pd.DatetimeIndex) or index.has_duplicates or (index != index.floor("h")).any():
        raise InputError("Readings and rain forecasts must be tables with one row for each whole hour.")
    utc_index = index if index.tz is None else index.tz_convert(None)
    hourly = pd.DataFrame(table).set_axis(utc_index.as_unit("s")).sort_index()
    try:
        hourly = hourly.astype(float)
    except (TypeError, ValueError):
        raise InputError("Readings and rain forecasts must contain only numbers.") from None
    values = hourly.to_numpy()
    if (values < 0).any() or np.isinf(values).any():
        raise InputError(
            "Readings and rain forecasts may not be negative or infinite. Leave such values blank."
        )
    return hourly


def validate_readings(table: pd.DataFrame) -> pd.DataFrame:
    """Validate as `validate_hourly_table` does, and require that every column is that of a gauge."""
    hourly = validate_hourly_table(table)
    valid_columns = {*GAUGE_COLUMNS, *MARKED_BAD_COLUMNS.values()}
    if unknown_columns := [name for name in hourly if name not in valid_columns]:
        raise InputError(
            "The readings have a column '{name}'. Use only these: {columns}.",
            name=str(unknown_columns[0])[:MAX_QUOTED_LENGTH],
            columns=", ".join(GAUGE_COLUMNS),
        )
    return hourly
