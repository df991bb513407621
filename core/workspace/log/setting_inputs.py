"""Record changes of settings, among them a level, inflow or release typed for now."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import InputError
from ...language import WARNING, Message
from ...times import floor_to_hour, to_epoch_seconds
from ..settings import SETTINGS, SETTINGS_BY_PARAMETER
from ..validation import parse_settings, validate_settings
from ..workspace import RESERVOIR_PARAMETER, Workspace
from .entries import TYPED_SOURCE, LogEntry, Reading, Readings, SettingValue, build_entry
from .recording import add_entry, get_entry_time, retract_entry


def add_settings(
    workspace: Workspace,
    raw_settings: Mapping[str, str | None],
    now: np.datetime64 | None = None,
    **origin: Any,
) -> list[Message]:
    """Apply `raw_settings`, which holds texts by parameter. `None` resets a setting.

    If any is invalid, raise `InputError` and add nothing. `now` is the hour that a typed level, inflow or
    release describes; by default, the log's. The inflow becomes a reading of that hour. In a watch, so do the
    level and the release.
    """
    draft = replace(workspace)  # `workspace` changes only after every setting is accepted.
    origin = {"source": TYPED_SOURCE} | origin
    messages = []
    if RESERVOIR_PARAMETER in raw_settings:
        messages += _select_reservoir(draft, raw_settings[RESERVOIR_PARAMETER], origin)
    values = _parse_changes(draft, raw_settings)
    now = draft.log.now if now is None else now
    for name, value in values.items():
        setting = SETTINGS[name]
        is_reset = raw_settings[setting.parameter] is None
        is_default = value == setting.default and setting.parameter not in draft.base_settings
        text = None if is_reset or is_default else setting.format(value)
        fields = origin | {"reservoir": None if setting.scope == "storm" else draft.reservoir_key}
        if setting.column is None:
            _add_setting(draft, setting.parameter, text, fields)
        elif now is None:
            raise InputError("A typed reading takes the event's time. Add a bulletin first.")
        elif draft.is_watch or setting.stage == "inflow":
            _set_typed_reading(draft, setting.column, value, now)
        else:
            _add_setting(draft, setting.parameter, text, fields | {"valid_time": now})
    workspace.log = draft.log
    return messages


def build_typed_reading_entry(
    workspace: Workspace, column: str, value: float, time: np.datetime64
) -> LogEntry:
    """Return an entry for one value that was typed for the hour of `time`."""
    hour, now = floor_to_hour(time), workspace.log.now
    return build_entry(
        "readings",
        Readings([Reading(to_epoch_seconds(hour), column, value)]),
        source=TYPED_SOURCE,
        reservoir=workspace.reservoir_key,
        valid_time=hour,
        available_at=hour,
        is_for_now=bool(workspace.is_watch and now is not None and hour == floor_to_hour(now)),
    )


def _select_reservoir(workspace: Workspace, key: str | None, origin: dict[str, Any]) -> list[Message]:
    """Select the reservoir `key`. Return a warning if the log has inputs for another reservoir."""
    _add_setting(workspace, RESERVOIR_PARAMETER, key, origin)
    if all(entry.reservoir in (None, workspace.reservoir_key) for entry in workspace.log.inputs):
        return []
    return [
        Message(
            "Readings, rain and settings that were entered for another reservoir are not used here.",
            "inputs_of_other_reservoir",
            WARNING,
        )
    ]


def _parse_changes(workspace: Workspace, raw_settings: Mapping[str, str | None]) -> dict[str, Any]:
    """Return the values of `raw_settings` by field name, validated together with the settings in force."""
    values = {}
    for parameter, text in raw_settings.items():
        if parameter != RESERVOIR_PARAMETER:
            setting = SETTINGS_BY_PARAMETER[parameter]
            values[setting.name] = setting.default if text is None else setting.parse(text)
    reservoir, storm = workspace.reservoir, workspace.log.storm
    current_values, _ = parse_settings(workspace.get_raw_settings(), reservoir, storm)
    validate_settings(current_values | values, reservoir, storm)
    return values


def _add_setting(workspace: Workspace, parameter: str, text: str | None, fields: dict[str, Any]) -> None:
    """Append a setting unless its text is unchanged.

    A value with a `valid_time` is always appended, since a reading may have overridden the earlier one.
    """
    is_unchanged = workspace.get_raw_settings().get(parameter) == text
    if not is_unchanged or fields.get("replaces") or (text is not None and "valid_time" in fields):
        time = get_entry_time(workspace)
        entry = build_entry(
            "setting", SettingValue(parameter, text), available_at=time, **{"valid_time": time} | fields
        )
        add_entry(workspace, entry)


def _set_typed_reading(workspace: Workspace, column: str, value: float | None, time: np.datetime64) -> None:
    """Add a typed reading. A `value` of `None` retracts those typed for that hour and column."""
    if value is not None:
        add_entry(workspace, build_typed_reading_entry(workspace, column, value, time))
        return
    key = to_epoch_seconds(floor_to_hour(time)), column
    for entry in workspace.log.select("readings", reservoir=workspace.reservoir_key):
        if entry.source == TYPED_SOURCE and entry.payload.keys == [key]:
            retract_entry(workspace, entry.id)
