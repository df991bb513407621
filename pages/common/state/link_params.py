"""Encode a scenario as URL parameters, and apply URL parameters to a workspace as inputs."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from core.errors import InputError
from core.language import Message
from core.workspace.log.entries import TRACK_KINDS
from core.workspace.log.setting_inputs import add_settings
from core.workspace.settings import SETTINGS, SETTINGS_BY_PARAMETER, Settings
from core.workspace.validation import parse_settings
from core.workspace.workspace import RESERVOIR_PARAMETER, Workspace
from pages.common.state import registry, session
from pages.common.state.gauge_uploads import GAUGE_UPLOAD_KINDS, add_upload, get_active_upload
from pages.common.state.session import DEFAULT_KEYS, ScenarioState
from pages.common.state.uploads import find_upload

# Parameters that hold the names of uploaded files, for use in messages.
FILE_PARAMETERS = {name: f"{name}_file" for name in ("storm", *GAUGE_UPLOAD_KINDS)}
LINK_PARAMETERS = {
    "storm",
    "workspace",
    *DEFAULT_KEYS,
    *GAUGE_UPLOAD_KINDS,
    *FILE_PARAMETERS.values(),
    *SETTINGS_BY_PARAMETER,
}
_INFLOW_SETTING = SETTINGS["inflow_now_cms"]
# Inflows typed for hours other than now use the schedule's text format.
_SCHEDULE_SETTING = SETTINGS["schedule"]


def encode_state(state: ScenarioState) -> dict[str, str]:
    """Return the URL parameters of `state`: the storm, the time, the mode and every non-default setting."""
    scenario, workspace = state.scenario, state.workspace
    selected_keys = {"archive": state.query_params["archive"], RESERVOIR_PARAMETER: workspace.reservoir_key}
    query_params = {"storm": state.root_id} | {
        name: key for name, key in selected_keys.items() if key != DEFAULT_KEYS[name]
    }
    query_params |= _encode_settings(scenario) | {"mode": "replay" if scenario.is_replay else "forecast"}
    if state.is_copy:
        query_params["workspace"] = state.workspace_id
    if state.typed_inflows:
        query_params[_INFLOW_SETTING.parameter] = _format_inflows(state.typed_inflows, session.get_now(state))
    file_names = [entry.source for entry in workspace.log.select(*TRACK_KINDS) if entry.file_digest]
    if file_names and not state.is_watched:
        query_params[FILE_PARAMETERS["storm"]] = str(file_names[0])
    for storage_key in GAUGE_UPLOAD_KINDS:
        if upload := get_active_upload(workspace, storage_key):
            query_params |= {storage_key: upload.id, FILE_PARAMETERS[storage_key]: upload.name}
    return query_params


def select_recorded_params(query_params: Mapping[str, str]) -> dict[str, str]:
    """Return the subset of `query_params` that corresponds to log entries."""
    setting_parameters = (setting.parameter for setting in SETTINGS.values() if setting.is_recorded)
    return {
        key: query_params[key]
        for key in (RESERVOIR_PARAMETER, *setting_parameters, *GAUGE_UPLOAD_KINDS)
        if key in query_params
    }


def normalize_params(
    query_params: Mapping[str, str], state: ScenarioState
) -> tuple[dict[str, str], dict[str, Message]]:
    """Return `query_params` as `encode_state` writes them for this storm, and the errors by parameter."""
    reservoir_key = query_params.get(RESERVOIR_PARAMETER, DEFAULT_KEYS[RESERVOIR_PARAMETER])
    setting_params = ({} if state.is_watched else {"rain": "measured"}) | dict(query_params)
    has_timed_inflows = _is_schedule(setting_params.get(_INFLOW_SETTING.parameter, ""))
    inflow_text = setting_params.pop(_INFLOW_SETTING.parameter) if has_timed_inflows else None
    values, errors = parse_settings(
        setting_params, registry.find_reservoir(reservoir_key), state.scenario.storm
    )
    normalized_params = _encode_settings(Settings(**values))
    if reservoir_key != DEFAULT_KEYS[RESERVOIR_PARAMETER]:
        normalized_params[RESERVOIR_PARAMETER] = reservoir_key
    try:
        if inflow_text is not None:
            normalized_params[_INFLOW_SETTING.parameter] = str(
                _SCHEDULE_SETTING.format(_SCHEDULE_SETTING.parse(inflow_text))
            )
    except InputError as error:
        errors[_INFLOW_SETTING.parameter] = error.message
    for storage_key in GAUGE_UPLOAD_KINDS.keys() & query_params.keys():
        if find_upload(query_params[storage_key]) is None:
            errors[storage_key] = registry.build_missing_upload_error(
                query_params.get(FILE_PARAMETERS[storage_key])
            ).message
        else:
            normalized_params[storage_key] = query_params[storage_key]
    return normalized_params, errors


def apply_params(
    workspace: Workspace, query_params: Mapping[str, str], state: ScenarioState
) -> dict[str, Message]:
    """Add the result of `normalize_params` to `workspace`, and reset the settings that it omits.

    `state` holds the storm at the link's time. Returns the errors by parameter.
    """
    errors = {}
    reservoir_key = query_params.get(RESERVOIR_PARAMETER, DEFAULT_KEYS[RESERVOIR_PARAMETER])
    if reservoir_key != workspace.reservoir_key:
        add_settings(workspace, {RESERVOIR_PARAMETER: reservoir_key})
    for storage_key in GAUGE_UPLOAD_KINDS:
        try:
            if storage_key in query_params and (upload := find_upload(query_params[storage_key])):
                add_upload(workspace, storage_key, upload)
        except InputError as error:
            errors[storage_key] = error.message
    readings = workspace.log.get_readings_table(reservoir_key)
    now = session.get_now(replace(state, scenario=state.scenario.but(readings=readings)))
    changes = {
        setting.parameter: query_params.get(setting.parameter)
        for setting in SETTINGS.values()
        if setting.is_recorded
    }
    changes["rain"] = changes["rain"] or workspace.base_settings.get("rain")
    inflow_text = changes.pop(_INFLOW_SETTING.parameter) or ""
    add_settings(workspace, changes, now)
    if _is_schedule(inflow_text):
        for time, inflow_cms in _SCHEDULE_SETTING.parse(inflow_text):
            add_settings(workspace, {_INFLOW_SETTING.parameter: str(inflow_cms)}, time)
    elif inflow_text:
        add_settings(workspace, {_INFLOW_SETTING.parameter: inflow_text}, now)
    return errors


def _format_inflows(inflows_cms: Mapping[np.datetime64, float], now: np.datetime64) -> str:
    """Format `inflows_cms` as one number if it has only the hour `now`, and otherwise as a schedule."""
    if list(inflows_cms) == [now]:
        return str(_INFLOW_SETTING.format(*inflows_cms.values()))
    return str(_SCHEDULE_SETTING.format(tuple(sorted(inflows_cms.items()))))


def _is_schedule(inflow_text: str) -> bool:
    """Return whether `inflow_text` has TIME_VALUE pairs, rather than one number."""
    return "_" in inflow_text


def _encode_settings(settings: Settings) -> dict[str, str]:
    """Return the non-default `settings` as URL parameters, omitting the pages' default `rain=measured`."""
    query_params = {
        setting.parameter: setting.format(value)
        for name, setting in SETTINGS.items()
        if (value := getattr(settings, name)) != setting.default or setting.null_text
    }
    return {
        key: text
        for key, text in query_params.items()
        if text is not None and (key, text) != ("rain", "measured")
    }
