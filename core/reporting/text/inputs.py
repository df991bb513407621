"""Text for settings, for a scenario's effective settings, and for entries of the input log."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ... import __version__
from ...errors import InputError
from ...language import Message, join_sentences, tr
from ...times import UTC_DISPLAY_ZONE, DisplayZone
from ...workspace.declaration import Setting
from ...workspace.log.entries import (
    TYPED_SOURCE,
    Kind,
    LogEntry,
    Readings,
    Remark,
    SettingValue,
    Status,
    TrackUpdate,
)
from ...workspace.log.flags import get_input_statuses
from ...workspace.scenario import Scenario
from ...workspace.settings import SETTINGS, SETTINGS_BY_PARAMETER
from ...workspace.workspace import Workspace
from ..names import format_bilingual_name, translate_name
from .enso import format_phase_name
from .inflow import format_method_name, format_mode_and_track, format_rain_summary

KIND_NAMES: dict[Kind, Message] = {
    "fixes": Message("Track"),
    "bulletin": Message("Bulletin"),
    "readings": Message("Readings"),
    "rain": Message("Rain"),
    "rain-forecast": Message("Rain forecast"),
    "setting": Message("Setting change"),
    "decision": Message("Decision"),
    "note": Message("Note"),
}
STATUS_NAMES: dict[Status, Message] = {
    "active": Message("In use"),
    "superseded": Message("Superseded"),
    "retracted": Message("Retracted"),
    "flagged": Message("To confirm"),
}
COLUMN_LABELS = {
    "rain_mm": Message("Rain, mm"),
    "inflow_cms": Message("Inflow, m³/s"),
    "release_cms": Message("Release, m³/s"),
    "level_m": Message("Level, m"),
    "storage_m3": Message("Storage, m³"),
}
MAX_LISTED_READINGS = 4
_OPTION_NAMES = {
    "mode": {"replay": Message("Replay"), "forecast": Message("Forecast")},
    "rain_mm": {"measured": Message("Measured")},
    "rain_basis": {"catchment": Message("Catchment mean"), "mountain": Message("Wettest mountain gauge")},
    "analog_method": {
        "ahead": Message("Path past the reservoir"),
        "default": Message("Last 48 h"),
        "paper": Message("As in the track paper"),
    },
}
_OPTION_FORMATTERS: dict[str, Callable[[str], str]] = {
    "method": format_method_name,
    "analog_phase": format_phase_name,
}


def format_setting_value(setting: Setting, value: Any, time_zone: DisplayZone = UTC_DISPLAY_ZONE) -> str:
    """Format `value` for display: translated, with thousands separators, and with times in `time_zone`."""
    if value is None or (isinstance(value, tuple | str) and not value):
        return str(setting.placeholder or tr("None"))
    if isinstance(value, bool):
        return tr("Yes") if value else tr("No")
    if isinstance(value, str):
        name = _OPTION_NAMES.get(setting.name, {}).get(value, value)
        return _OPTION_FORMATTERS.get(setting.name, str)(str(name))
    if isinstance(value, np.datetime64):
        return time_zone.format_time_with_zone(value)
    if setting.is_table:
        return tr("; ").join(_format_row(key, number, time_zone) for key, number in value)
    return "-".join(map(str, value)) if isinstance(value, tuple) else f"{value:,g}"


def format_setting_text(parameter: str, text: str | None, time_zone: DisplayZone) -> tuple[str, str]:
    """Return the label and the value of a stored setting. A `text` of `None` is the default."""
    if (setting := SETTINGS_BY_PARAMETER.get(parameter)) is None:
        return tr("Reservoir"), text or tr("default")
    try:
        value = (
            tr("default") if text is None else format_setting_value(setting, setting.parse(text), time_zone)
        )
    except InputError:  # Format 1 could hold an invalid text.
        value = str(text)
    return str(setting.label), value


def format_source(entry: LogEntry) -> str:
    """Return the file, feed or author that `entry` came from, or a translated placeholder."""
    return tr("typed") if entry.source == TYPED_SOURCE else entry.source or tr("not recorded")


def format_entry(entry: LogEntry, time_zone: DisplayZone) -> str:
    """Summarise the content of an input."""
    payload = entry.payload
    if isinstance(payload, SettingValue):
        label, value = format_setting_text(payload.parameter, payload.text, time_zone)
        return join_sentences([tr("{label}:", label=label), value])
    if isinstance(payload, Remark):
        return _format_remark_content(payload)
    if isinstance(payload, TrackUpdate):
        fix_count = int((~payload.track.is_forecast).sum())
        return tr(
            "Fixes: {fixes:,}; bulletins: {bulletins:,}",
            fixes=fix_count,
            bulletins=len(payload.track.bulletins),
        )
    if isinstance(payload, Readings) and entry.kind == "readings":
        return _format_readings(payload, time_zone)
    rain_mm = entry.get_rain_table()
    return tr("{total:,.0f} mm in {hours:,} h", total=rain_mm.sum().mean(), hours=len(rain_mm))


def format_remark(entry: LogEntry, time_zone: DisplayZone) -> str:
    """Return a note or a decision with its time and author, and its time of entry where that differs."""
    remark = entry.get_payload(Remark)
    time, recorded = (
        None if timestamp is None else time_zone.format_time(timestamp)
        for timestamp in (entry.valid_time, entry.recorded_at)
    )
    if time and recorded and time != recorded:
        time = tr("{time} (entered {recorded})", time=time, recorded=recorded)
    signature = " ".join(filter(None, (time, remark.author)))
    return join_sentences([signature and tr("{label}:", label=signature), _format_remark_content(remark)])


def build_inputs_table(workspace: Workspace) -> pd.DataFrame:
    """Return a row for each input, in the order of recording. Times are UTC."""
    time_columns = ["valid_time", "available_at", "recorded_at"]
    statuses = get_input_statuses(workspace)
    rows = [
        (
            entry.id,
            entry.kind,
            entry.source,
            entry.valid_time,
            entry.available_at,
            entry.recorded_at,
            statuses[entry.id],
            entry.reservoir,
            format_entry(entry, UTC_DISPLAY_ZONE),
        )
        for entry in workspace.log.inputs
    ]
    table = pd.DataFrame(
        rows, columns=["id", "kind", "source", *time_columns, "status", "reservoir", "summary"]
    )
    return table.astype(dict.fromkeys(time_columns, "datetime64[s]"))


def format_look_ahead_caveat() -> str:
    """State that a forecast uses no later data of its storm, but that its models use later seasons."""
    return tr(
        "A forecast uses no data of this storm from after the issue time. Its analogs and fitted models "
        "use other seasons, including later ones."
    )


def format_scenario_settings(scenario: Scenario, time_zone: DisplayZone) -> dict[str, str]:
    """Return the settings that affect the results, by label: the limits, and every non-default value."""
    storm, inflow = scenario.storm, scenario.inflow()
    now_label = tr("Plan starts") if scenario.is_replay else tr("Issue time")
    settings = {
        tr("Storm"): format_bilingual_name(storm),
        tr("Mode"): format_mode_and_track(scenario.forcing_track),
        now_label: time_zone.format_time_with_zone(scenario.now),
        tr("Input"): format_rain_summary(inflow),
    }
    for name, setting in SETTINGS.items():
        value = scenario.get_effective_value(name)
        is_always_listed = setting.stage in ("release", "probability") or setting.scope == "reservoir"
        is_set = value is not None and (is_always_listed or value != setting.default)
        if is_set and setting.scope != "view" and setting.stage != "report":
            settings[str(setting.label)] = format_setting_value(setting, value, time_zone)
    level_label = str(SETTINGS["level_m"].label)
    if scenario.reservoir.limits is not None and not scenario.has_level:
        settings[level_label] = tr("{level:g} (assumed)", level=scenario.operation.level_m)
    elif scenario.level_m is None and scenario.current_level and scenario.current_level.is_estimated:
        settings[level_label] = tr("{level:g} (estimated)", level=scenario.current_level.level_m)
    return settings | {
        tr("Data"): tr(
            "Track: {track}. Analogs: {archive}. Gauges: {gauges}. Coasts: Natural Earth.",
            track=storm.source_label,
            archive=scenario.archive.credit,
            gauges=translate_name(scenario.reservoir.model.site.credit),
        ),
        tr("Version"): f"TyphoonFlow {__version__}",
    }


def _format_row(key: np.datetime64 | float, number: float, time_zone: DisplayZone) -> str:
    if isinstance(key, np.datetime64):
        return tr("{value:,g} from {time}", value=number, time=time_zone.format_time(key))
    return tr("{value:,g} at {level:g} m", value=number, level=key)


def _format_remark_content(remark: Remark) -> str:
    if remark.release_cms is None:
        return remark.text
    return join_sentences([tr("Decision: release {flow:,.0f} m³/s.", flow=remark.release_cms), remark.text])


def _format_readings(payload: Readings, time_zone: DisplayZone) -> str:
    times = sorted({reading.time for reading in payload.readings})
    if len(times) > 1 or len(payload.readings) > MAX_LISTED_READINGS:
        first = time_zone.format_time(np.datetime64(times[0], "s"))
        return tr("{count:,} values from {first}", count=len(payload.readings), first=first)
    phrases = []
    for reading in payload.readings:
        value = tr("deleted") if reading.value is None else f"{reading.value:,g}"
        phrases.append(join_sentences([tr("{label}:", label=COLUMN_LABELS[reading.column]), value]))
    return tr("; ").join(phrases)
