"""Build the scenario of a workspace at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..language import WARNING, Message
from ..times import to_epoch_seconds
from .flag_messages import list_screening_messages
from .gauges import MAX_READING_AGE
from .log.entries import Reading, Readings
from .log.flags import group_flags_by_entry, screen_logged_readings, select_accepted_readings
from .scenario import Scenario
from .settings import SETTINGS_BY_PARAMETER
from .validation import parse_settings
from .workspace import Workspace

_SETTING_UNUSED = Message("The setting “{label}” is not used. {reason}", "setting_unused", WARNING)
_TYPED_VALUE_OUTDATED = Message(
    "“{label}” was typed for {time}. A newer reading is used instead.", "typed_value_outdated"
)
_FLAGGED_INPUTS = Message(
    "If a flagged reading is right, confirm its input. The inputs with flagged readings: {ids}.",
    "flagged_inputs",
)
_RAIN_PERIOD_RUNNING = Message(
    "A period of rain has not ended by now, so its total is not used.", "rain_period_running"
)


def build_scenario(workspace: Workspace, at: np.datetime64 | None = None, **fields: Any) -> Scenario:
    """Return the scenario of the inputs that were available at `at`; by default, of all inputs.

    `fields` are further fields of `Scenario`. The mode is "forecast" unless they set it. An input that
    cannot be used, such as a setting that a retraction has made invalid, is named in `input_messages`.
    """
    log, reservoir = workspace.log, workspace.reservoir
    if log.storm is None:
        raise InputError("The event has no storm yet. Add a bulletin or a track to it.")
    values, errors = parse_settings(workspace.get_raw_settings(at), reservoir, log.storm)
    messages = [
        _SETTING_UNUSED.with_values(label=SETTINGS_BY_PARAMETER[parameter].label, reason=reason)
        for parameter, reason in errors.items()
    ]
    for name, message in _list_outdated_settings(workspace, at):
        if values.pop(name, None) is not None:
            messages.append(message)
    readings, reading_messages = _build_readings(workspace, at)
    messages += [*reading_messages, *_list_rain_flag_messages(workspace), *fields.pop("input_messages", ())]
    defaults: dict[str, Any] = {"at": at, "mode": "forecast"}
    return Scenario(
        log.storm,
        reservoir=reservoir,
        readings=readings,
        confirmed_readings=log.get_confirmed_keys(workspace.reservoir_key),
        rain_entries=tuple(log.select("rain-forecast", reservoir=workspace.reservoir_key)),
        input_messages=tuple(messages),
        **defaults | values | fields,
    )


def list_flag_messages(workspace: Workspace) -> list[Message]:
    """Return the warnings on flagged inputs and readings, which are unused until the user confirms them."""
    messages = _list_rain_flag_messages(workspace)
    if (screening := screen_logged_readings(workspace)) is not None:
        messages += list_screening_messages(screening)
        if entry_ids := sorted(group_flags_by_entry(workspace, screening.flags)):
            messages.append(_FLAGGED_INPUTS.with_values(ids=", ".join(map(str, entry_ids))))
    return messages


def _list_rain_flag_messages(workspace: Workspace) -> list[Message]:
    return [
        Message(
            "{name} (input {id}) may be measured rain or a rain forecast, so it is not used yet. Confirm "
            "it as measured rain, or add it again as a rain forecast.",
            "input_flagged",
            WARNING,
            name=entry.source,
            id=entry.id,
        )
        for entry in workspace.log.select("rain", reservoir=workspace.reservoir_key)
    ]


def _build_readings(
    workspace: Workspace, at: np.datetime64 | None
) -> tuple[pd.DataFrame | None, list[Message]]:
    """Return the readings table and its messages, without the rain of a period that has not ended at `at`."""
    readings = [reading for reading, _ in workspace.log.get_readings(workspace.reservoir_key).values()]
    available = readings
    if at is not None:
        at_s = to_epoch_seconds(at)
        available = [reading for reading in readings if not _is_period_running(reading, at_s)]
    messages = [_RAIN_PERIOD_RUNNING] if len(available) < len(readings) else []
    return Readings(available).to_table() if available else None, messages


def _is_period_running(reading: Reading, at_s: int) -> bool:
    """Return whether `reading` is a past hour of a rain period that ends after `at_s`."""
    return reading.time <= at_s < (reading.available_at or reading.time)


def _list_outdated_settings(workspace: Workspace, at: np.datetime64 | None) -> Iterator[tuple[str, Message]]:
    """Yield the name and a message for each typed level or release that a newer valid reading overrides."""
    log, reservoir_key = workspace.log, workspace.reservoir_key
    for parameter, entry in log.get_settings(reservoir_key, at).items():
        setting = SETTINGS_BY_PARAMETER.get(parameter)
        if setting is None or setting.column is None or entry.valid_time is None:
            continue
        now_s = to_epoch_seconds(at or log.now or entry.time)
        typed_order = to_epoch_seconds(entry.valid_time), entry.id
        oldest_s = now_s - int(MAX_READING_AGE.astype(np.int64))
        if any(
            column == setting.column and oldest_s <= time <= now_s and (time, source.id) > typed_order
            for (time, column), (_, source) in select_accepted_readings(workspace).items()
        ):
            yield setting.name, _TYPED_VALUE_OUTDATED.with_values(label=setting.label, time=entry.valid_time)
